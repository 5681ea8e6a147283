//! The text of `kafka-dump-log.sh` 4.4, byte for byte. Nothing in it is escaped or masked.

pub mod batch;
mod contents;
pub mod entries;
pub mod findings;
mod remote;

/// Appends to a page of output. Formatting by hand is over twice as fast as `write!`.
trait Text {
    fn text(&mut self, text: &str) -> &mut Self;
    fn number(&mut self, label: &str, number: impl itoa::Integer) -> &mut Self;
    fn flag(&mut self, label: &str, flag: bool) -> &mut Self;
    /// Java's `OptionalLong`.
    fn optional(&mut self, label: &str, number: Option<i64>) -> &mut Self;
    /// Bytes that Java has made a string of.
    fn string(&mut self, bytes: &[u8]) -> &mut Self;
    fn json(&mut self, fields: &kfsck::Struct<'_>) -> &mut Self;
}

impl Text for Vec<u8> {
    #[inline(always)]
    fn text(&mut self, text: &str) -> &mut Self {
        self.extend_from_slice(text.as_bytes());
        self
    }

    #[inline(always)]
    fn number(&mut self, label: &str, number: impl itoa::Integer) -> &mut Self {
        self.text(label).text(itoa::Buffer::new().format(number))
    }

    #[inline(always)]
    fn flag(&mut self, label: &str, flag: bool) -> &mut Self {
        if flag { self.text(label).text("true") } else { self.text(label).text("false") }
    }

    #[inline(always)]
    fn optional(&mut self, label: &str, number: Option<i64>) -> &mut Self {
        match number {
            Some(number) => self.text(label).number("OptionalLong[", number).text("]"),
            None => self.text(label).text("OptionalLong.empty"),
        }
    }

    #[inline]
    fn string(&mut self, bytes: &[u8]) -> &mut Self {
        // No early exit, so that the common case vectorises.
        if bytes.iter().fold(0, |any, byte| any | byte).is_ascii() {
            self.extend_from_slice(bytes);
            return self;
        }
        self.text(&kfsck::__private::java_text(bytes))
    }

    fn json(&mut self, fields: &kfsck::Struct<'_>) -> &mut Self {
        let mut json = String::new();
        fields.write_kafka_json(&mut json);
        self.text(&json)
    }
}
