// Paints each text element in a colour of its own, as Design2Code does, so that its pixels can be found.
// Returns each text with the number of its colour. `shift` is added to every channel.
(shift) => {
  const TAGS = "p,h1,h2,h3,h4,h5,h6,div,span,a,b,li,table,td,th,button,footer,header,figcaption";
  const COLOURS = 16 ** 3;

  const texts = [];
  const walker = document.createTreeWalker(document.body ?? document, NodeFilter.SHOW_TEXT);
  while (walker.nextNode()) {
    const { data, parentElement: parent } = walker.currentNode;
    if (!data.trim() || !parent || parent.closest("script,style,noscript")) continue;
    // An element of another kind keeps a colour that it sets itself, which hides its text from the method.
    let owner = parent;
    while (owner && !owner.matches(TAGS) && !owner.style?.color) owner = owner.parentElement;
    if (owner?.matches(TAGS)) texts.push([data, owner]);
  }

  let painted = [...document.querySelectorAll(TAGS)];
  if (painted.length > COLOURS) painted = [...new Set(texts.map(([, owner]) => owner))].slice(0, COLOURS);
  const numbers = new Map(painted.map((element, n) => [element, COLOURS - 1 - n]));

  for (const element of document.querySelectorAll("*")) {
    element.style?.setProperty("background-color", "transparent", "important");
  }
  for (const [element, number] of numbers) {
    const channels = [8, 4, 0].map((bits) => (10 + 16 * ((number >> bits) & 15) + shift) % 256);
    element.style?.setProperty("color", `rgb(${channels})`, "important");
    element.style?.setProperty("opacity", "1", "important");
  }
  return texts
    .filter(([, owner]) => numbers.has(owner))
    .map(([text, owner]) => [text.toWellFormed(), numbers.get(owner)]);
}
