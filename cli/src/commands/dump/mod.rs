//! `kfsck dump`.

pub mod args;
pub mod entries;
pub mod entry_files;

use kfsck::Selected;

use self::args::DumpArgs;
use super::records::filters;
use super::records::printer::{Form, Page, Printer};
use crate::exit::{Failure, Status, Totals};
use crate::options::settings;
use crate::output::lines::RunLine;

pub fn run(args: &DumpArgs) -> Result<Status, Failure> {
    let form = Form::new(args.hex, args.batches, args.template.as_ref(), args.output.format);
    let inventory = settings::inventory(&args.input)?;
    let entry_files = entry_files::files(&inventory, args)?;
    let decoder = filters::decoder(&args.decoding, &args.input, &inventory)?;
    let (resources, progress) = settings::resources(&args.input);
    let query = filters::query(&args.filters, form)?.resources(resources);

    let mut printer = Printer::new(form, &args.output, args.filters.limit);
    let mut totals = Totals::default();
    printer.line(&RunLine::new("dump", &args.input, ()));
    let flow = entry_files.iter().try_for_each(|(file, partition)| {
        entry_files::print(file, *partition, args, &mut printer, &mut totals)
    });
    let entries = printer.items;
    if flow.is_continue() {
        let render = |page: &mut Page, it: &Selected<'_>| page.add(it, form, decoder.as_ref());
        totals.add(&printer.run(&query, &inventory, &progress, render, Printer::page));
    }

    totals.was_stopped &= !printer.is_satisfied();
    printer.finish(&mut totals, entries)?;
    Ok(totals.status(false))
}
