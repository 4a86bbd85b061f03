const MAX_PIXELS = 220_000; // The light is soft, so a small buffer stretched by CSS is enough.
const MIN_INTERVAL_MS = 30;

async function compile(gl, type, url) {
  const response = await fetch(url);
  if (!response.ok) throw new Error(`${url}: HTTP ${response.status}`);
  const shader = gl.createShader(type);
  gl.shaderSource(shader, await response.text());
  gl.compileShader(shader);
  if (!gl.getShaderParameter(shader, gl.COMPILE_STATUS)) throw new Error(`${url}: ${gl.getShaderInfoLog(shader)}`);
  return shader;
}

/** Draws the aurora: held at `frame` (60 a second), or moving if that is null. Resolves once drawn. */
export async function startAurora(canvas, frame) {
  const gl = canvas.getContext("webgl", { alpha: false, antialias: false, depth: false, preserveDrawingBuffer: true });
  if (!gl) throw new Error("WebGL is not available");

  const program = gl.createProgram();
  const shaders = await Promise.all([
    compile(gl, gl.VERTEX_SHADER, "shaders/aurora.vert"),
    compile(gl, gl.FRAGMENT_SHADER, "shaders/aurora.frag"),
  ]);
  for (const shader of shaders) gl.attachShader(program, shader);
  gl.bindAttribLocation(program, 0, "position");
  gl.linkProgram(program);
  if (!gl.getProgramParameter(program, gl.LINK_STATUS)) throw new Error(gl.getProgramInfoLog(program));
  gl.useProgram(program);

  // One triangle that covers the canvas.
  gl.bindBuffer(gl.ARRAY_BUFFER, gl.createBuffer());
  gl.bufferData(gl.ARRAY_BUFFER, new Float32Array([-1, -1, 3, -1, -1, 3]), gl.STATIC_DRAW);
  gl.enableVertexAttribArray(0);
  gl.vertexAttribPointer(0, 2, gl.FLOAT, false, 0, 0);

  const timeUniform = gl.getUniformLocation(program, "time");
  const aspectUniform = gl.getUniformLocation(program, "aspect");
  let seconds = (frame ?? 0) / 60;

  function draw() {
    gl.uniform1f(timeUniform, seconds);
    gl.drawArrays(gl.TRIANGLES, 0, 3);
  }

  function resize() {
    const { clientWidth: width, clientHeight: height } = canvas;
    if (!width || !height) return;
    const scale = Math.min(1, Math.sqrt(MAX_PIXELS / (width * height)));
    canvas.width = Math.round(width * scale);
    canvas.height = Math.round(height * scale);
    gl.viewport(0, 0, canvas.width, canvas.height);
    gl.uniform1f(aspectUniform, width / height);
    draw();
  }

  resize();
  new ResizeObserver(resize).observe(canvas);
  if (frame !== null) return;

  let request = 0;
  function tick(now) {
    if (now - seconds * 1000 >= MIN_INTERVAL_MS) {
      seconds = now / 1000;
      draw();
    }
    request = requestAnimationFrame(tick);
  }
  new IntersectionObserver((entries) => {
    cancelAnimationFrame(request);
    if (entries.at(-1).isIntersecting) request = requestAnimationFrame(tick);
  }).observe(canvas);
}
