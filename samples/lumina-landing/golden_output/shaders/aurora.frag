// Three curtains of light. Each has a wavy, sharp lower hem and fades upwards in rays.
precision highp float;

uniform float time;   // seconds
uniform float aspect;
varying vec2 uv;

float hash(float n) {
  n = fract(n * 0.3719 + 0.17);
  n *= n + 41.7;
  return fract(n * (n + 3.1));
}

float noise(float x) {
  float cell = floor(x);
  return mix(hash(cell), hash(cell + 1.0), smoothstep(0.0, 1.0, x - cell));
}

vec3 curtain(vec2 p, float level, float slope, float phase, vec3 hemColour, vec3 topColour) {
  float hem = level + slope * p.x
    + 0.085 * sin(p.x * 3.3 + phase + time * 0.23)
    + 0.030 * sin(p.x * 8.1 + phase * 2.3 - time * 0.37);
  float height = p.y - hem;

  // Rays lean towards a point far overhead.
  float along = p.x / (1.5 - 0.42 * p.y) + 0.02 * sin(p.x * 9.0 + time * 0.4) + phase;
  float rays = 0.55 * noise(along * 19.0 + time * 0.45)
    + 0.30 * noise(along * 61.0 - time * 0.8)
    + 0.15 * noise(along * 150.0 + time * 1.1);
  float patches = 0.30 + 0.85 * noise(along * 3.4 - time * 0.12);

  float above = max(height, 0.0);
  float sheet = smoothstep(-0.03, 0.02, height + 0.025 * (rays - 0.5)) * exp(-above * (12.0 - 9.0 * rays));
  float haze = 0.12 * exp(-abs(height) * 6.0);
  return mix(hemColour, topColour, smoothstep(0.02, 0.27, above)) * (sheet * (0.45 + rays) + haze) * patches;
}

void main() {
  vec2 p = vec2((uv.x - 0.5) * max(aspect, 0.9), uv.y);

  vec3 light = 1.35 * curtain(p, 0.70, 0.13, 1.2, vec3(0.08, 1.0, 0.55), vec3(0.42, 0.22, 1.0));
  light += 0.75 * curtain(p, 0.56, -0.20, 4.3, vec3(0.10, 0.60, 1.0), vec3(0.85, 0.18, 0.85));
  light += 0.60 * curtain(p, 0.24, 0.04, 8.9, vec3(0.08, 0.95, 0.65), vec3(0.15, 0.30, 0.95));

  // Keep the sky dim behind the headline.
  vec2 fromText = (uv - vec2(0.5, 0.52)) * vec2(2.9, 3.6);
  light *= 1.0 - 0.78 * exp(-dot(fromText, fromText));

  vec3 sky = mix(vec3(0.025, 0.075, 0.13), vec3(0.02, 0.03, 0.085), uv.y);
  gl_FragColor = vec4(1.0 - (1.0 - sky) * exp(-light), 1.0);
}
