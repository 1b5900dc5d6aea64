//! `check`: the dry run of a file.

use std::{
    path::{Path, PathBuf},
    process::ExitCode,
};

use anyhow::{Result, ensure};
use engine::{Folders, ProblemKind, Report};
use hydra::SketchFile;
use tools::{Refusal, Reply};

use crate::{diagnostics, files, home::Home, terminal};

#[derive(clap::Args)]
pub struct Options {
    /// A .js sketch or a saved piece
    file: PathBuf,
    /// Print the verdict as JSON
    #[arg(long)]
    json: bool,
}

pub fn run(home: &Home, options: &Options) -> Result<ExitCode> {
    let sketch = read(&options.file)?;
    let mut report = engine::check_once(&folders(home, &options.file)?, &sketch.program)?;
    sketch.locate(&mut report);
    report.blocks.iter_mut().for_each(|block| block.holds.clear());
    let plays = report.errors.is_empty();
    let name = options.file.display();
    if options.json {
        terminal::print_json(server::Answer::from(verdict(report)).json);
    } else {
        for line in &report.console {
            terminal::print(format!("console: {line}"));
        }
        diagnostics::describe(&options.file, &sketch.program, &report)
            .into_iter()
            .for_each(terminal::print);
        terminal::print(match (report.errors.len(), report.warnings.len()) {
            (0, 0) => format!("{name} plays."),
            (0, warnings) => {
                format!("{name} plays, with {}.", terminal::count(warnings, "warning"))
            }
            (errors, _) => format!("{name} is refused, with {}.", terminal::count(errors, "error")),
        });
    }
    Ok(terminal::exit_code(plays))
}

pub fn read(file: &Path) -> Result<SketchFile> {
    let sketch = SketchFile::read(file)?;
    ensure!(!sketch.program.is_empty(), "{} has no code in it", file.display());
    Ok(sketch)
}

/// A sketch's relative paths start at its own folder.
pub fn folders(home: &Home, sketch: &Path) -> Result<Folders> {
    Ok(hydra::folders(home.path(), &std::path::absolute(files::folder_of(sketch))?))
}

fn verdict(report: Report) -> tools::Outcome {
    let Some(first) = report.errors.first() else { return report.into_outcome() };
    let error =
        if first.kind == ProblemKind::NeedsBrowser { "needs_browser" } else { "dry_run_failed" };
    let hint = first.hint.as_deref().unwrap_or("Fix what `errors` lists, and check again.");
    Err(Refusal::new(error, &first.message, hint)
        .with("errors", &report.errors)
        .with("warnings", &report.warnings)
        .with("console", &report.console))
}
