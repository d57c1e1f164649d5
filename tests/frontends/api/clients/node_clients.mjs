// Prints what npm's embedly and oembed-extractor make of a farm. The argument is their folder.
import { createRequire } from "node:module";
import { promisify } from "node:util";

const require = createRequire(`${process.argv[2]}/`);
const Embedly = require("embedly");
const extractor = await import(require.resolve("@extractus/oembed-extractor"));
const { PAGE, PLAYER, MISSING } = process.env;

function ask(key, endpoint, options) {
  const client = new Embedly({ key });
  return promisify(client[endpoint]).call(client, options);
}

extractor.setProviderList([{
  provider_name: "unfurld",
  provider_url: "http://127.0.0.1",
  endpoints: [{ schemes: [`${new URL(PLAYER).origin}/*`], url: "http://127.0.0.1/1/oembed" }],
}]);
const overHttp = (url) => fetch(url.replace(/^https:/, "http:"));
const extract = (url) => extractor.extract(url, { key: "K", maxwidth: 500 }, overHttp);

console.log(JSON.stringify({
  asked: PAGE,
  oembed: await ask("K", "oembed", { url: PLAYER, maxwidth: 500 }),
  extract: await ask("K", "extract", { urls: [PAGE, MISSING] }),
  preview: await ask("K", "preview", { url: PAGE }),
  objectify: await ask("K", "objectify", { url: PAGE }),
  wrong_key: await ask("wrong", "oembed", { url: PAGE }).catch((error) => error.status),
  extractor: await extract(PLAYER),
  extractor_missing: await extract(MISSING).catch((error) => error.message),
}));
