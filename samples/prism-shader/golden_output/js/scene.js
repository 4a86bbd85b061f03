import * as THREE from "three";

const MAX_PIXELS = 1920 * 1200;
const FIELD_OF_VIEW = 36; // degrees, across the shorter side
const DISTANCE = 5.2; // at 100% zoom
const STAR_COUNT = 7000;

async function loadShaders(name) {
  const [vertexShader, fragmentShader] = await Promise.all(["vert", "frag"].map(async (kind) => {
    const response = await fetch(`shaders/${name}.${kind}`);
    if (!response.ok) throw new Error(`${response.url}: HTTP ${response.status}`);
    return response.text();
  }));
  return { vertexShader, fragmentShader };
}

/** A subdivided icosahedron whose triangles share vertices, which saves five in six shader runs. */
function icosphere(detail) {
  const source = new THREE.IcosahedronGeometry(1, detail).getAttribute("position");
  const seen = new Map(), points = [], index = [];
  for (let i = 0; i < source.count; i++) {
    const point = new THREE.Vector3().fromBufferAttribute(source, i);
    const key = point.toArray().map((value) => Math.round(value * 1e4)).join();
    if (!seen.has(key)) seen.set(key, points.push(point) - 1);
    index.push(seen.get(key));
  }
  return new THREE.BufferGeometry().setFromPoints(points).setIndex(index);
}

/** The normals of an icosahedron's faces, leaving out each one's opposite. */
function faceNormals() {
  const source = new THREE.IcosahedronGeometry(1, 0).getAttribute("normal");
  const normals = [];
  for (let i = 0; i < source.count; i += 3) {
    const normal = new THREE.Vector3().fromBufferAttribute(source, i);
    if (normals.every((other) => other.dot(normal) > -0.99)) normals.push(normal);
  }
  return normals;
}

function starGeometry() {
  let state = 2024; // A fixed seed: the sky is the same on every load.
  const random = () => (state = (state * 48271) % 2147483647) / 2147483647;
  const points = Array.from({ length: STAR_COUNT }, () =>
    new THREE.Vector3().setFromSphericalCoords(30 + 30 * random(), Math.acos(2 * random() - 1), 2 * Math.PI * random()));
  return new THREE.BufferGeometry()
    .setFromPoints(points)
    .setAttribute("magnitude", new THREE.Float32BufferAttribute(points.map(() => random() ** 5), 1));
}

/** Builds the scene and returns draw(state, view, quality), which depends on nothing else but the canvas size. */
export async function createScene(canvas) {
  THREE.ColorManagement.enabled = false; // The shaders work in display colours.
  const renderer = new THREE.WebGLRenderer({ canvas, antialias: true, preserveDrawingBuffer: true });
  const [prismShaders, starShaders, haloShaders] = await Promise.all(["prism", "stars", "halo"].map(loadShaders));

  const uniforms = { faces: { value: faceNormals() } };
  for (const name of ["time", "distortion", "frequency", "iridescence", "rim", "ambient", "starScale"]) uniforms[name] = { value: 0 };
  for (const name of ["deepColor", "brightColor", "rimColor"]) uniforms[name] = { value: new THREE.Color() };

  const light = { uniforms, transparent: true, depthWrite: false, blending: THREE.AdditiveBlending };
  const solid = icosphere(35), draft = icosphere(19), wire = icosphere(9);
  const prism = new THREE.Mesh(solid, new THREE.ShaderMaterial({ ...prismShaders, uniforms }));
  const stars = new THREE.Points(starGeometry(), new THREE.ShaderMaterial({ ...starShaders, ...light }));
  const halo = new THREE.Mesh(new THREE.CircleGeometry(1, 24), new THREE.ShaderMaterial({ ...haloShaders, ...light }));
  const scene = new THREE.Scene().add(prism, stars, halo);
  scene.background = new THREE.Color("#04050c");
  const camera = new THREE.PerspectiveCamera(FIELD_OF_VIEW, 1, 0.1, 100);
  const { degToRad, radToDeg } = THREE.MathUtils;

  function fitCanvas(quality) {
    const width = Math.max(1, canvas.clientWidth), height = Math.max(1, canvas.clientHeight);
    const ratio = quality * Math.min(devicePixelRatio, Math.sqrt(MAX_PIXELS / (width * height)));
    if (canvas.width !== Math.floor(width * ratio) || canvas.height !== Math.floor(height * ratio)) {
      renderer.setDrawingBufferSize(width, height, ratio);
    }
    uniforms.starScale.value = ratio * Math.min(1, Math.sqrt(Math.min(width, height) / 900));
    camera.aspect = width / height;
    camera.fov = 2 * radToDeg(Math.atan(Math.tan(degToRad(FIELD_OF_VIEW / 2)) / Math.min(1, camera.aspect)));
    camera.updateProjectionMatrix();
  }

  return function draw({ phase, values, preset, wireframe }, { azimuth, elevation, zoom }, quality) {
    fitCanvas(quality);
    camera.position.setFromSphericalCoords(DISTANCE * 100 / zoom, degToRad(90 - elevation), degToRad(azimuth));
    camera.lookAt(0, 0, 0);

    uniforms.time.value = phase;
    uniforms.ambient.value = wireframe ? 0.8 : 0; // Thin lines need more light than a surface.
    for (const name of ["distortion", "frequency", "iridescence", "rim"]) uniforms[name].value = values[name];
    for (const [name, hex] of Object.entries(preset.colors)) uniforms[`${name}Color`].value.set(hex);

    prism.geometry = wireframe ? wire : quality < 1 ? draft : solid;
    prism.material.wireframe = wireframe;
    prism.rotation.set(0.35, 0.2 + phase * 0.25, 0.12);
    halo.visible = !wireframe;
    renderer.render(scene, camera);
  };
}
