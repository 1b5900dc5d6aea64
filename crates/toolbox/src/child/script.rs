//! One run of one module, in a runtime of its own.

use std::{cell::RefCell, rc::Rc, sync::mpsc, time::Duration};

use rquickjs::{
    Coerced, Context, Ctx, Function, Module, Object, Promise, Runtime, Value, WriteOptions,
};

use super::natives::{self, Output};
use crate::protocol::{Failure, Fault, Finished, MAX_OUTPUT_BYTES, ToChild};

const GLOBALS: &str = include_str!(concat!(env!("OUT_DIR"), "/globals.js"));
const GLOBALS_NAME: &str = "<sandbox>";
/// Where `web/toolbox/main.ts` leaves its functions.
const DRIVER: &str = "driver";
const SCRIPT_STACK_BYTES: usize = 2 << 20;
const MAX_MESSAGE_CHARS: usize = 2000;
const MAX_TRACE_LINES: usize = 10;

/// The bytecode of `web/toolbox`, which loads far faster than its source.
pub fn compile_globals() -> rquickjs::Result<Vec<u8>> {
    Context::full(&Runtime::new()?)?.with(|ctx| {
        // Reads the time zone while files can still be opened.
        ctx.eval::<(), _>("void new Date().getTimezoneOffset()")?;
        let options = WriteOptions { strip_source: true, ..WriteOptions::default() };
        Module::declare(ctx, GLOBALS_NAME, GLOBALS)?.write(options)
    })
}

pub struct Script {
    context: Context,
    output: Rc<RefCell<Output>>,
    memory: usize,
}

impl Script {
    pub fn new(globals: &[u8], memory: usize) -> rquickjs::Result<Self> {
        let runtime = Runtime::new()?;
        runtime.set_memory_limit(memory);
        runtime.set_max_stack_size(SCRIPT_STACK_BYTES);
        let (context, output) = (Context::full(&runtime)?, Rc::default());
        context.with(|ctx| {
            ctx.globals().set("host", natives::all(&ctx, &output)?)?;
            // SAFETY: this process wrote the bytecode, and keeps it for longer than the runtime.
            unsafe { Module::load(ctx.clone(), globals) }?.eval()?.1.finish::<()>()
        })?;
        Ok(Self { context, output, memory })
    }

    pub fn perform(
        &self,
        name: &str,
        code: String,
        arguments: Option<String>,
        messages: &mpsc::Receiver<ToChild>,
    ) -> Result<Finished, Failure> {
        let outcome = self.context.with(|ctx| {
            drive(&ctx, name, code, arguments, messages).map_err(|error| self.failure(&ctx, &error))
        });
        let Output { console, pictures, .. } = self.output.take();
        let result = outcome.and_then(|json| match json.len() > MAX_OUTPUT_BYTES {
            true => Err(Failure::too_much_output()),
            false => serde_json::from_str(&json).map_err(|error| {
                Failure::new(Fault::Threw, format!("Its result cannot be passed on: {error}"))
            }),
        });
        match result {
            Ok(result) => Ok(Finished { result, pictures, console }),
            Err(failure) => Err(Failure { console, ..failure }),
        }
    }

    fn failure(&self, ctx: &Ctx, error: &rquickjs::Error) -> Failure {
        let thrown = ctx.catch();
        let text = |value: Value| Some(value.get::<Coerced<String>>().ok()?.0);
        let field = |name: &str| thrown.as_object()?.get::<_, Option<String>>(name).ok()?;
        let message = match error {
            rquickjs::Error::Exception if thrown.is_object() && !thrown.is_error() => {
                ctx.json_stringify(&thrown).ok().flatten().and_then(|json| json.to_string().ok())
            }
            rquickjs::Error::Exception => text(thrown.clone()),
            rquickjs::Error::Allocation => None,
            other => Some(other.to_string()),
        };
        // With no memory left for an error, QuickJS throws null.
        let Some(message) =
            message.filter(|it| it != "null" && it != "InternalError: out of memory")
        else {
            return Failure::new(Fault::Memory, format!("It needs over {} MB", self.memory >> 20));
        };
        let short = |text: &str| text.chars().take(MAX_MESSAGE_CHARS).collect::<String>();
        let stack = field("stack").unwrap_or_default();
        let own = stack.lines().filter(|line| !line.contains(GLOBALS_NAME)).map(str::trim);
        Failure {
            trace: short(&own.take(MAX_TRACE_LINES).collect::<Vec<_>>().join("\n")),
            cause: field("code").filter(|_| field("name").as_deref() == Some("Refusal")),
            ..Failure::new(Fault::Threw, short(&message))
        }
    }
}

/// The event loop. Returns JSON: what `run` returned, or with no arguments the module's exports.
fn drive(
    ctx: &Ctx,
    name: &str,
    code: String,
    arguments: Option<String>,
    messages: &mpsc::Receiver<ToChild>,
) -> rquickjs::Result<String> {
    let driver: Object = ctx.globals().get(DRIVER)?;
    ctx.globals().remove(DRIVER)?;
    let function = |name: &str| driver.get::<_, Function>(name);
    let (module, loaded) = Module::declare(ctx.clone(), format!("{name}.js"), code)?.eval()?;
    let running: Promise = function("perform")?.call((loaded, module.namespace()?, arguments))?;
    loop {
        match running.finish() {
            Err(rquickjs::Error::WouldBlock) => {}
            outcome => return outcome,
        }
        let wait: f64 = function("tick")?.call(())?;
        let wait = Duration::try_from_secs_f64(wait / 1000.0).unwrap_or(Duration::MAX);
        if let Ok(ToChild::Answer { id, json }) = messages.recv_timeout(wait) {
            function("deliver")?.call::<_, ()>((id, json))?;
        }
    }
}
