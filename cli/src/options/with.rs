//! Passes optional and repeated flags on to the library's builders.

pub trait With: Sized {
    /// Calls `setter` once for each of `values`, so not at all for a flag that was left out.
    fn with<T>(mut self, values: impl IntoIterator<Item = T>, setter: fn(Self, T) -> Self) -> Self {
        for value in values {
            self = setter(self, value);
        }
        self
    }
}

impl<Builder> With for Builder {}
