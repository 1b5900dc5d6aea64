// Questions that wait for their answers.

export function messageOf(thrown: unknown): string {
  return thrown instanceof Error ? thrown.message : String(thrown);
}

export class Questions {
  private lastId = 0;
  private readonly open = new Map<number, (result: unknown, error?: string | null) => void>();

  /** `send` gets the id that the answer must carry. */
  ask<Result>(send: (id: number) => void): Promise<Result> {
    return new Promise((resolve, reject) => {
      this.open.set(++this.lastId, (result, error) =>
        error ? reject(new Error(error)) : resolve(result as Result),
      );
      send(this.lastId);
    });
  }

  answer(id: number, result: unknown, error?: string | null): void {
    this.open.get(id)?.(result, error);
    this.open.delete(id);
  }

  failAll(reason: string): void {
    for (const id of this.open.keys()) this.answer(id, undefined, reason);
  }
}

type Functions<Side> = { [Name in keyof Side]: (...args: never[]) => unknown };
type Answer<Call extends (...args: never[]) => unknown> = Promise<Awaited<ReturnType<Call>>>;

/** One end of a message port, with functions that the other end may call. */
export class Peer<Theirs extends Functions<Theirs>> {
  private readonly questions = new Questions();

  constructor(
    private readonly port: MessagePort,
    ours: object,
  ) {
    const functions = new Map<string, (...args: unknown[]) => unknown>(Object.entries(ours));
    port.onmessage = async ({ data: { id, name, args, result, error } }) => {
      if (name === undefined) return this.questions.answer(id, result, error);
      try {
        const value = await functions.get(name)?.(...args);
        if (id) port.postMessage({ id, result: value });
      } catch (thrown) {
        if (id) port.postMessage({ id, error: messageOf(thrown) });
      }
    };
  }

  call<Name extends keyof Theirs>(
    name: Name,
    ...args: Parameters<Theirs[Name]>
  ): Answer<Theirs[Name]> {
    const buffers = args.filter((value: unknown) => value instanceof ArrayBuffer);
    return this.questions.ask((id) => this.port.postMessage({ id, name, args }, buffers));
  }

  /** As `call`, with no answer. */
  tell<Name extends keyof Theirs>(name: Name, ...args: Parameters<Theirs[Name]>): void {
    this.port.postMessage({ name, args });
  }

  close(reason: string): void {
    this.port.close();
    this.questions.failAll(reason);
  }
}
