//! `kfsck search`.

pub mod args;
pub mod counts;

use kfsck::{Decoder, Pattern, RecordPart, Search, Selected};
use serde::Serialize;

use self::args::{Part, SearchArgs};
use self::counts::{Count, Counter};
use super::records::filters;
use super::records::printer::{Form, Page, Printer};
use crate::exit::{Failure, Status, Totals};
use crate::options::with::With;
use crate::options::{settings, values};
use crate::output::lines::RunLine;

#[derive(Serialize)]
struct Settings<'a> {
    pattern: &'a str,
}

pub fn run(args: &SearchArgs) -> Result<Status, Failure> {
    let form = Form::new(args.hex, args.batches, args.template.as_ref(), args.output.format);
    let pattern = pattern(args)?;
    let inventory = settings::inventory(&args.input)?;
    let decoder = filters::decoder(&args.decoding, &args.input, &inventory)?;
    let (resources, progress) = settings::resources(&args.input);
    let search = search(pattern, args, decoder.as_ref());
    let query = filters::query(&args.filters, form)?.search(search).resources(resources);

    let mut printer = Printer::new(form, &args.output, args.filters.limit);
    let settings = Settings { pattern: &args.pattern.to_string_lossy() };
    printer.line(&RunLine::new("search", &args.input, settings));
    let summary = if args.count || args.files_with_matches {
        let mut counter = Counter { args, current: Count::default() };
        let print = |printer: &mut Printer<'_>, count| counter.add(count, printer);
        let summary = printer.run(&query, &inventory, &progress, Count::add, print);
        counter.finish(&mut printer);
        summary
    } else {
        let render = |page: &mut Page, it: &Selected<'_>| page.add(it, form, decoder.as_ref());
        printer.run(&query, &inventory, &progress, render, Printer::page)
    };

    let mut totals = Totals::of(&summary);
    totals.was_stopped = printer.has_blind_spot || totals.was_stopped && !printer.is_satisfied();
    printer.finish(&mut totals, 0)?;
    Ok(match summary.batches() {
        _ if !totals.is_complete() => Status::Incomplete,
        0 => Status::NO_MATCH,
        _ => Status::Clean,
    })
}

fn pattern(args: &SearchArgs) -> Result<Pattern, Failure> {
    if args.fixed_strings && !args.ignore_case {
        return Ok(Pattern::bytes(args.pattern.as_encoded_bytes()));
    }
    let refuse = |reason| Failure::Refused(format!("the pattern is not valid: {reason}"));
    let text = args.pattern.to_str();
    let text =
        text.ok_or_else(|| refuse("it is not UTF-8; use -F alone, or --hex-pattern".into()))?;
    if args.hex_pattern {
        return values::hex(text).map(Pattern::bytes).map_err(refuse);
    }
    let pattern = match (args.fixed_strings, args.ignore_case) {
        (true, _) => Pattern::text_in_any_case(text),
        (false, true) => Pattern::regex_in_any_case(text),
        (false, false) => Pattern::regex(text),
    };
    pattern.map_err(|error| refuse(format!("{error} (-F takes it as plain text)")))
}

fn search(pattern: Pattern, args: &SearchArgs, decoder: Option<&Decoder>) -> Search {
    let mut search = Search::new(pattern).with(decoder, Search::decoded);
    if !args.parts.is_empty() {
        search = search.within(args.parts.iter().map(|part| match part {
            Part::Key => RecordPart::Key,
            Part::Value => RecordPart::Value,
            Part::Header => RecordPart::Header,
        }));
    }
    if args.invert_match { search.inverted() } else { search }
}
