// `await import(url)`, with which many sketches load an extension. A real import runs only once,
// so it could not define its functions again after an edit; this one runs each time, as
// `loadScript` does, and from the same cache.
import { asTarget, runLoaded, withScript } from "./loads.ts";
import { globals } from "./surface.ts";

/** As long as `import`, so that columns stay true. */
const STAND_IN = "_mport";

const COMMENT = String.raw`//.*|/\*[^]*?\*/`;
const STRING = String.raw`"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|` + "`(?:\\\\[^]|[^`\\\\])*`";
const CALL = new RegExp(String.raw`${COMMENT}|${STRING}|(?<![.\w$])import(?=\s*\()`, "g");
const EXPORT =
  /((?:^|[;}])[ \t]*)export(\s+(?:async\s+function|function|class|const|let|var)\s+([\w$]+))/gm;

export function redirectImports(code: string): string {
  if (!code.includes("import")) return code;
  return code.replace(CALL, (found) => (found === "import" ? STAND_IN : found));
}

/** The module as a script that leaves its body, a function, on the stand-in. */
function asScript(module: string): string {
  const names: string[] = [];
  const body = module.replace(EXPORT, (_, before: string, declaration: string, name: string) => {
    names.push(name);
    return before + declaration;
  });
  return `${STAND_IN}.body = async function () { "use strict"; ${body}\nreturn { ${names} } }`;
}

const importScript = Object.assign(
  (given?: unknown): Promise<unknown> =>
    withScript("import", asTarget("import", given), (run, target, module) => {
      try {
        runLoaded(run, target, asScript(module));
      } catch (thrown) {
        if (!(thrown instanceof SyntaxError) || !/\b(import|export)\b/.test(module)) throw thrown;
        // Linking modules to each other is left to a browser. The engine says that it needs one.
        return new Function("target", "return import(target)")(target);
      }
      const { body } = importScript;
      return body();
    }),
  { body: (): unknown => undefined },
);

export function installImports(): void {
  Object.defineProperty(globals, STAND_IN, { value: importScript, configurable: true });
}
