const COUNT_MS = 1200;

/** Sets a figure such as "99.98%" to zero, and returns a function that counts it back up. */
function prepareCounter(element) {
  const [, digits, suffix] = element.textContent.match(/^([\d,.]+)(.*)$/);
  const target = Number(digits.replaceAll(",", ""));
  const decimals = digits.split(".")[1]?.length ?? 0;
  const format = new Intl.NumberFormat("en-US", { minimumFractionDigits: decimals, maximumFractionDigits: decimals });
  const show = (share) => { element.textContent = format.format(target * share) + suffix; };

  show(0);
  return () => {
    const start = performance.now();
    requestAnimationFrame(function tick() {
      const progress = Math.min(1, (performance.now() - start) / COUNT_MS);
      show(1 - (1 - progress) ** 3);
      if (progress < 1) requestAnimationFrame(tick);
    });
  };
}

/** Brings each [data-reveal] block in, and counts its figures up, the first time it is seen. */
export function revealOnScroll() {
  for (const block of document.querySelectorAll("[data-reveal]")) {
    const counters = [...block.querySelectorAll("[data-count]")].map(prepareCounter);
    const observer = new IntersectionObserver((entries) => {
      if (!entries.some((entry) => entry.isIntersecting)) return;
      observer.disconnect();
      block.classList.add("revealed");
      for (const count of counters) count();
    }, { threshold: 0.1 });
    observer.observe(block);
  }
}
