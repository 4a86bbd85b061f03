// Calls to the server. Each rejects with a message that is fit to show.

async function call(path, fields) {
  const options = fields && {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify(fields),
  };
  let response, body;
  try {
    response = await fetch(`/api/${path}`, options);
    body = await response.json();
  } catch {
    throw new Error("The server did not answer. Try again.");
  }
  if (!response.ok) throw new Error(body.error);
  return body;
}

export const getLibrary = () => call("library");
export const addBook = (fields) => call("books", fields);
export const lend = (book, fields) => call(`books/${book.id}/loans`, fields);
export const takeBack = (loan) => call(`loans/${loan.id}/return`, {});
