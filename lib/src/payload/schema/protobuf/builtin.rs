//! The imports that Confluent's registry supplies by itself, beyond `google/protobuf`.
//!
//! Only names, numbers and types are declared: they are all that reading a body needs.

pub(super) fn source(name: &str) -> Option<String> {
    let (directory, file) = name.strip_suffix(".proto")?.rsplit_once('/')?;
    let declarations = match (directory, file) {
        // It defines only options, and those are dropped before linking.
        ("confluent", "meta") => String::new(),
        ("confluent/type", "decimal") => {
            message("Decimal", "bytes value, uint32 precision, int32 scale")
        }
        ("confluent/type", "variant") => message("Variant", "bytes metadata, bytes value"),
        ("google/type", _) => google_type(file)?,
        _ => return None,
    };
    Some(format!("syntax = \"proto3\"; package {}; {declarations}", directory.replace('/', ".")))
}

fn google_type(file: &str) -> Option<String> {
    let import = |name: &str| format!("import \"google/protobuf/{name}.proto\";");
    Some(match file {
        "calendar_period" => enumeration(
            "CalendarPeriod",
            "CALENDAR_PERIOD_UNSPECIFIED DAY WEEK FORTNIGHT MONTH QUARTER HALF YEAR",
        ),
        "color" => {
            let fields = "float red, float green, float blue, google.protobuf.FloatValue alpha";
            import("wrappers") + &message("Color", fields)
        }
        "date" => message("Date", "int32 year, int32 month, int32 day"),
        "datetime" => {
            let fields = "int32 year, int32 month, int32 day, int32 hours, int32 minutes, \
                int32 seconds, int32 nanos, google.protobuf.Duration utc_offset, TimeZone time_zone";
            import("duration")
                + &message("DateTime", fields)
                + &message("TimeZone", "string id, string version")
        }
        "dayofweek" => enumeration(
            "DayOfWeek",
            "DAY_OF_WEEK_UNSPECIFIED MONDAY TUESDAY WEDNESDAY THURSDAY FRIDAY SATURDAY SUNDAY",
        ),
        "decimal" => message("Decimal", "string value"),
        "expr" => {
            message("Expr", "string expression, string title, string description, string location")
        }
        "fraction" => message("Fraction", "int64 numerator, int64 denominator"),
        "interval" => {
            let fields = "google.protobuf.Timestamp start_time, google.protobuf.Timestamp end_time";
            import("timestamp") + &message("Interval", fields)
        }
        "latlng" => message("LatLng", "double latitude, double longitude"),
        "money" => message("Money", "string currency_code, int64 units, int32 nanos"),
        "month" => enumeration(
            "Month",
            "MONTH_UNSPECIFIED JANUARY FEBRUARY MARCH APRIL MAY JUNE JULY AUGUST SEPTEMBER \
             OCTOBER NOVEMBER DECEMBER",
        ),
        "phone_number" => {
            let short_code = message("ShortCode", "string region_code, string number");
            message("PhoneNumber", "string e164_number, ShortCode short_code, string extension")
                .replacen('{', &format!("{{ {short_code}"), 1)
        }
        "postal_address" => message(
            "PostalAddress",
            "int32 revision, string region_code, string language_code, string postal_code, \
             string sorting_code, string administrative_area, string locality, \
             string sublocality, repeated string address_lines, repeated string recipients, \
             string organization",
        ),
        "quaternion" => message("Quaternion", "double x, double y, double z, double w"),
        "timeofday" => {
            message("TimeOfDay", "int32 hours, int32 minutes, int32 seconds, int32 nanos")
        }
        _ => return None,
    })
}

/// Fields are numbered from 1.
fn message(name: &str, fields: &str) -> String {
    let fields = fields.split(',').zip(1..).map(|(field, number)| format!("{field} = {number};"));
    format!("message {name} {{ {} }}", fields.collect::<String>())
}

/// Values are numbered from 0.
fn enumeration(name: &str, values: &str) -> String {
    let values = values.split(' ').zip(0..).map(|(value, number)| format!("{value} = {number};"));
    format!("enum {name} {{ {} }}", values.collect::<String>())
}
