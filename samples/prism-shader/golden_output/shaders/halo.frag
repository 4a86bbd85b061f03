uniform vec3 deepColor;
uniform vec3 brightColor;
uniform float rim;
varying vec2 vOffset;

void main() {
  float glow = max(1.0 - length(vOffset), 0.0);
  gl_FragColor = vec4(mix(deepColor, brightColor, glow * 0.7), glow * glow * (0.4 + 0.55 * rim));
}
