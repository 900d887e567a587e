// Requests to the configured server, which allows extensions by CORS. So no host permission is needed.

export async function ask({ url, token }, path, options = {}) {
  let response;
  try {
    response = await fetch(`${url}/v1${path}`, {
      ...options,
      headers: { Authorization: `Bearer ${token}` },
      credentials: "omit",
      redirect: "error",
    });
  } catch {
    throw new Error(`${url} did not answer. Is "forge-memory serve" running there?`);
  }
  const answer = await response.json().catch(() => null);
  if (!response.ok || answer === null) {
    throw new Error(answer?.message ?? `${url} answered HTTP ${response.status}, and not as Forge Memory does.`);
  }
  return answer;
}
