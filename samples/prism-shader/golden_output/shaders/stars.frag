varying float vLight;

void main() {
  float disc = 1.0 - smoothstep(0.1, 0.5, length(gl_PointCoord - 0.5));
  gl_FragColor = vec4(0.85, 0.9, 1.0, disc * vLight);
}
