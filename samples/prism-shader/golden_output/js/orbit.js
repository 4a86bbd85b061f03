const HOME = { azimuth: 0, elevation: 0, zoom: 100 };
const DEGREES_PER_PIXEL = 0.3;
export const ORBIT_STEP = 15; // degrees
export const ZOOM_STEP = 20; // percentage points

const clamp = (value, low, high) => Math.min(high, Math.max(low, value));

/** Turns drags, pinches, the wheel and keys into a view. It has no inertia, so a held scene stays still. */
export class Orbit {
  view = { ...HOME };
  #pointers = new Map();
  #onChange;

  constructor(element, onChange) {
    this.#onChange = onChange;

    element.addEventListener("pointerdown", (event) => {
      if (event.button !== 0) return;
      element.setPointerCapture(event.pointerId);
      this.#pointers.set(event.pointerId, event);
    });
    element.addEventListener("pointermove", (event) => this.#drag(event));
    for (const type of ["pointerup", "pointercancel"]) {
      element.addEventListener(type, (event) => this.#pointers.delete(event.pointerId));
    }

    element.addEventListener("wheel", (event) => {
      event.preventDefault();
      const pixels = event.deltaY * (event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : 30);
      this.zoomBy(this.view.zoom * Math.expm1(-pixels / 1000));
    }, { passive: false });

    const turns = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] };
    element.addEventListener("keydown", (event) => {
      const turn = turns[event.key];
      if (!turn || event.altKey || event.metaKey) return;
      event.preventDefault();
      this.turnBy(turn[0] * ORBIT_STEP, turn[1] * ORBIT_STEP);
    });
  }

  turnBy(azimuth, elevation) {
    this.view.azimuth = (((this.view.azimuth + azimuth) % 360) + 360) % 360;
    this.view.elevation = clamp(this.view.elevation + elevation, -80, 80);
    this.#onChange();
  }

  zoomBy(points) {
    this.view.zoom = clamp(this.view.zoom + points, 60, 200);
    this.#onChange();
  }

  reset() {
    Object.assign(this.view, HOME);
    this.#onChange();
  }

  #drag(event) {
    const previous = this.#pointers.get(event.pointerId);
    if (!previous) return;
    this.#pointers.set(event.pointerId, event);

    const other = [...this.#pointers.values()].find(({ pointerId }) => pointerId !== event.pointerId);
    if (other) {
      const gap = ({ clientX, clientY }) => Math.max(1, Math.hypot(clientX - other.clientX, clientY - other.clientY));
      this.zoomBy(this.view.zoom * (gap(event) / gap(previous) - 1));
    } else {
      this.turnBy((previous.clientX - event.clientX) * DEGREES_PER_PIXEL, (event.clientY - previous.clientY) * DEGREES_PER_PIXEL);
    }
  }
}
