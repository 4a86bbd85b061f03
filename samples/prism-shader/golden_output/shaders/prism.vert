// Each vertex is a direction. It is pushed out to a softened icosahedron, then rippled.
uniform float time;
uniform float distortion;
uniform float frequency;
uniform vec3 faces[10]; // One normal for each pair of opposite faces.

varying vec3 vNormal;
varying vec3 vView;
varying float vFilm;

// Sine waves that bend one another: smooth, in [-1, 1], and cheaper than lattice noise.
float swell(vec3 p) {
  p += 0.55 * sin(p.yzx * 1.3 + time * vec3(0.9, 0.7, 1.1));
  p += 0.25 * sin(p.zxy * 2.1 - time * vec3(0.6, 1.0, 0.8) + 1.7);
  return dot(sin(p * 1.4 + 0.6), cos(p.yzx * 1.1)) / 1.5;
}

vec3 surface(vec3 direction, out float wave) {
  // A soft maximum over the face planes. Edges melt as the distortion rises.
  float sharpness = mix(110.0, 26.0, sqrt(distortion));
  float sum = 0.0;
  for (int i = 0; i < 10; i++) sum += exp(sharpness * (abs(dot(direction, faces[i])) - 1.0));
  float radius = 0.92 / (1.0 + log(sum) / sharpness);

  wave = swell(direction * frequency * 1.5);
  return direction * (radius + 0.26 * distortion * wave);
}

void main() {
  vec3 direction = normalize(position);
  vec3 tangent = normalize(cross(direction, abs(direction.y) < 0.9 ? vec3(0, 1, 0) : vec3(1, 0, 0)));
  vec3 bitangent = cross(direction, tangent);

  float unused;
  vec3 point = surface(direction, vFilm);
  vec3 alongTangent = surface(normalize(direction + 0.004 * tangent), unused) - point;
  vec3 alongBitangent = surface(normalize(direction + 0.004 * bitangent), unused) - point;

  vFilm *= min(0.3 + 2.8 * distortion, 1.0); // A calm surface carries an even film.

  vec4 viewPoint = modelViewMatrix * vec4(point, 1.0);
  vNormal = normalMatrix * normalize(cross(alongTangent, alongBitangent));
  vView = -viewPoint.xyz;
  gl_Position = projectionMatrix * viewPoint;
}
