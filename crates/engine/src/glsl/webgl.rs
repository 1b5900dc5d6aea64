//! WebGL's verdict on a shader, from glslang.

use glslang::error::GlslangError;
use glslang::limits::{CompilerLimits, ResourceLimits};
use glslang::{Compiler, CompilerOptions, ShaderInput, ShaderSource, ShaderStage, Target};

fn limits() -> ResourceLimits {
    let mut limits = glslang::limits::DEFAULT_LIMITS;
    // Appendix A of GLSL ES 1.0, which WebGL enforces.
    *limits.compiler_limits_mut() = CompilerLimits {
        non_inductive_for_loops: false,
        while_loops: false,
        do_while_loops: false,
        general_uniform_indexing: false,
        general_attribute_matrix_vector_indexing: false,
        general_varying_indexing: false,
        general_sampler_indexing: false,
        general_variable_indexing: false,
        general_constant_matrix_vector_indexing: false,
    };
    limits
}

fn compile(source: &str) -> Result<String, GlslangError> {
    let compiler = Compiler::acquire().ok_or(GlslangError::NoLanguageTarget)?;
    // The directive makes the log's line numbers those of `source`.
    let source =
        ShaderSource::from(format!("#version 100\n#line 1\n{}", source.replace('\0', "?")));
    let options = CompilerOptions { target: Target::None(None), ..CompilerOptions::default() };
    let limits = limits();
    let no_defines = None::<&[(&str, Option<&str>)]>;
    let input = ShaderInput::new_with_limits(
        &source,
        &limits,
        ShaderStage::Fragment,
        &options,
        no_defines,
        None,
    )?;
    let shader = compiler.create_shader(input)?;
    let mut program = compiler.create_program();
    program.add_shader(&shader);
    // Linking is what finds recursion, and calls to functions that have no body.
    program.link()?;
    Ok(shader.get_preprocessed_code())
}

/// WebGL takes `++i` as a loop's step, where glslang's reading of Appendix A takes only `i++`.
fn with_postfix_steps(source: &str) -> String {
    let postfix = |clause: &str| {
        let step = clause.trim_start();
        let operator = ["++", "--"].into_iter().find(|operator| step.starts_with(operator))?;
        let (counter, body) = step[operator.len()..].split_once(')')?;
        let is_name = counter.trim().chars().all(|it| it.is_ascii_alphanumeric() || it == '_');
        let indent = &clause[..clause.len() - step.len()];
        is_name.then(|| format!("{indent}{counter}{operator}){body}"))
    };
    let clauses = source.split(';').map(|clause| postfix(clause).unwrap_or_else(|| clause.into()));
    clauses.collect::<Vec<_>>().join(";")
}

/// The source after preprocessing, or the compiler's log.
pub fn check(source: &str) -> Result<String, String> {
    // The log can quote half a character, which the bindings cannot read.
    let ascii: String = source
        .chars()
        .map(|character| if character.is_ascii() { character } else { '?' })
        .collect();
    compile(&with_postfix_steps(&ascii)).map_err(|error| match error {
        GlslangError::ParseError(log)
        | GlslangError::PreprocessError(log)
        | GlslangError::LinkError(log) => {
            let is_summary = |line: &&str| {
                line.contains("compilation terminated") || line.contains("compilation errors")
            };
            log.log
                .lines()
                .filter(|line| !line.trim().is_empty() && !is_summary(line))
                .take(8)
                .collect::<Vec<_>>()
                .join("\n")
        }
        other => other.to_string(),
    })
}
