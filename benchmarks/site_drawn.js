// For site_scale.py: the time at which a timeline has been laid out.
window.drawn = new Promise((resolve) => {
  new MutationObserver(() => {
    if (document.querySelector(".timeline > li")?.offsetHeight) resolve(performance.now());
  }).observe(document, { childList: true, subtree: true });
});
