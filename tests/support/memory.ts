// The memory of a process and its descendants, from Linux's /proc.

import { readdirSync, readFileSync } from "node:fs";

function procFile(pid: number | string, name: string): string {
  try {
    return readFileSync(`/proc/${pid}/${name}`, "utf8");
  } catch {
    // The process has ended.
    return "";
  }
}

export function childrenOf(pid: number): number[] {
  const isChild = (other: string): boolean => procFile(other, "status").includes(`PPid:\t${pid}\n`);
  return readdirSync("/proc")
    .filter((name) => /^\d+$/.test(name) && isChild(name))
    .map(Number);
}

export function commandLine(pid: number): string {
  return procFile(pid, "cmdline");
}

export function withDescendants(pid: number): number[] {
  return [pid, ...childrenOf(pid).flatMap(withDescendants)];
}

/**
 * Proportional set size counts a shared page once across its users. Anonymous memory leaves out
 * mapped files, whose share depends on what else runs.
 */
export function megabytes(pids: number[], kind: "Pss" | "Anonymous" = "Pss"): number {
  const kilobytes = (pid: number): number =>
    Number(new RegExp(`^${kind}:\\s+(\\d+)`, "m").exec(procFile(pid, "smaps_rollup"))?.[1] ?? 0);
  return [...new Set(pids)].reduce((sum, pid) => sum + kilobytes(pid), 0) / 1024;
}
