// The app's three.js, as far as the script needs it. Only types are imported: the app may run any
// version and never exposes its namespace, so constructors are borrowed from live objects.

import type * as THREE from "three";

export type { Box3, Color, Vector3 } from "three";

export type Triple = [number, number, number];

export type Material = THREE.Material &
  Partial<Omit<THREE.MeshStandardMaterial, keyof THREE.Material>> & {
    uniforms?: Record<string, { value: unknown }>;
  };

export interface Node extends THREE.Object3D {
  children: Node[];
  isMesh?: boolean;
  isLight?: boolean;
  isScene?: boolean;
  geometry?: THREE.BufferGeometry;
  material?: Material | Material[];
  overrideMaterial?: Material | null;
}

export interface Camera extends THREE.Camera {
  isOrthographicCamera?: boolean;
  near: number;
  far: number;
  zoom: number;
  fov?: number;
  aspect?: number;
  left: number;
  right: number;
  top: number;
  bottom: number;
  view: THREE.PerspectiveCamera["view"];
  setViewOffset: THREE.PerspectiveCamera["setViewOffset"];
  updateProjectionMatrix(): void;
}

/** OrbitControls, and its relatives that circle a `target`. */
export interface Controls {
  object: Camera;
  target: THREE.Vector3;
  minDistance?: number;
  maxDistance?: number;
  minZoom?: number;
  maxZoom?: number;
  enableDamping?: boolean;
  update(): void;
}

export type Target = THREE.WebGLRenderTarget | null;

export interface Renderer extends THREE.WebGLRenderer {
  /** These are on WebGPURenderer alone. */
  backend?: { isWebGPUBackend?: boolean };
  _nodes?: { nodeFrame?: { update(): void } };
}

/** What the audience sees. */
export interface Stage {
  scene: Node;
  camera: Camera;
}

export function vector(like: THREE.Object3D, [x, y, z]: Triple = [0, 0, 0]): THREE.Vector3 {
  return like.position.clone().set(x, y, z);
}

export function clearColor(renderer: Renderer): THREE.Color {
  const cloner = { copy: (color: THREE.Color) => color.clone() };
  return renderer.getClearColor(cloner as unknown as THREE.Color);
}

/** The root-most prototype of `instance` that defines `method`. */
export function baseOf(instance: object, method: string): object | undefined {
  let base: object | undefined;
  for (let it = Object.getPrototypeOf(instance); it; it = Object.getPrototypeOf(it))
    if (Object.hasOwn(it, method)) base = it;
  return base;
}

/** Assigns the values that differ, and returns what takes them back. */
export function swap(target: object, values: object): () => void {
  const fields = target as Record<string, unknown>;
  const differing = Object.entries(values).filter(([key, value]) => fields[key] !== value);
  const before = differing.map(([key]) => [key, fields[key]] as const);
  for (const [key, value] of differing) fields[key] = value;
  return () => before.forEach(([key, value]) => (fields[key] = value));
}

/** Depth first, without recursion. It skips what is under a node for which `visit` returns false. */
export function walk(root: Node, visit: (node: Node) => boolean | void): void {
  const stack = [root];
  for (let node; (node = stack.pop());) {
    if (visit(node) === false) continue;
    for (let index = node.children.length; index--;) stack.push(node.children[index]!);
  }
}

export function first(root: Node, matches: (node: Node) => unknown): Node | undefined {
  let found: Node | undefined;
  walk(root, (node) => {
    if (!found && matches(node)) found = node;
    return !found;
  });
  return found;
}

export function materialsOf({ material }: Node): Material[] {
  return Array.isArray(material) ? material.filter(Boolean) : material ? [material] : [];
}

export function rounded(value: number): number {
  return Math.round(value * 1e4) / 1e4;
}

export function triple({ x, y, z }: { x: number; y: number; z: number }): Triple {
  return [rounded(x), rounded(y), rounded(z)];
}

export function hex(color: THREE.Color | undefined): string | undefined {
  return color?.isColor ? `#${color.getHexString()}` : undefined;
}
