uniform vec3 deepColor;
uniform vec3 brightColor;
uniform vec3 rimColor;
uniform float iridescence;
uniform float rim;
uniform float ambient;

varying vec3 vNormal;
varying vec3 vView;
varying float vFilm;

const vec3 KEY_LIGHT = vec3(-0.48, 0.64, 0.60);
const vec3 FILL_LIGHT = vec3(0.80, -0.48, 0.36);

void main() {
  vec3 normal = normalize(vNormal);
  vec3 view = normalize(vView);
  float facing = min(abs(dot(normal, view)), 1.0);
  float key = 0.5 + 0.5 * dot(normal, KEY_LIGHT);
  vec3 color = mix(deepColor * 0.55, brightColor, max(key * key * key * 0.9, ambient));

  // Oil: light's path through the film grows with thickness and shrinks with the angle,
  // and red, green and blue each cancel at a different point along it.
  float path = (3.0 + 1.1 * vFilm) * sqrt(0.3 + 0.7 * facing * facing);
  vec3 film = 0.5 + 0.5 * cos(6.2832 * (path + vec3(0.0, 0.16, 0.36)));
  vec3 oil = color * (0.45 + 0.45 * film) + film * vec3(1.0, 0.8, 1.0) * (0.08 + 0.40 * key * key + 0.30 * (1.0 - facing));
  color = mix(color, oil, iridescence);

  vec3 mirrored = reflect(-view, normal);
  float glint = max(dot(mirrored, KEY_LIGHT), 0.0);
  color += 0.5 * smoothstep(0.965, 0.995, glint) + 0.14 * pow(glint, 8.0);
  color += 0.30 * rimColor * smoothstep(0.80, 1.0, dot(mirrored, FILL_LIGHT));
  color += 0.8 * rimColor * rim * pow(1.0 - facing, 2.6);

  gl_FragColor = vec4(color, 1.0);
}
