attribute float magnitude; // 0 for the faintest star, 1 for the brightest
uniform float time;
uniform float starScale;
varying float vLight;

void main() {
  vLight = (0.45 + 0.55 * magnitude) * (0.85 + 0.15 * sin(time * 3.0 + position.x * 7.0));
  gl_PointSize = (2.4 + 3.6 * magnitude) * starScale;
  gl_Position = projectionMatrix * modelViewMatrix * vec4(position, 1.0);
}
