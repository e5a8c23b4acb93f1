// Runs `oidc-provider` on a free port of loopback and prints its URL. Whoever comes signs in as
// Alice, and consents to all that their client asks for.

import { generateKeyPairSync, randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import Provider from "oidc-provider";

const ACCOUNT = "alice";

const server = createServer().listen(0, "127.0.0.1");
await once(server, "listening");
const { port } = /** @type {import("node:net").AddressInfo} */ (server.address());

const { privateKey } = generateKeyPairSync("rsa", { modulusLength: 2048 });
const provider = new Provider(`http://127.0.0.1:${port}`, {
  jwks: { keys: [privateKey.export({ format: "jwk" })] },
  cookies: { keys: [randomUUID()] },
  // A client may later ask for one of these only if it registered for it, so `payroll` is left out.
  scopes: ["openid", "mcp"],
  pkce: { required: () => true },
  findAccount: (_context, accountId) => ({ accountId, claims: () => ({ sub: accountId }) }),
  extraTokenClaims: () => ({ groups: ["staff"] }),
  features: {
    devInteractions: { enabled: false },
    registration: { enabled: true },
    resourceIndicators: {
      enabled: true,
      getResourceServerInfo: (_context, audience) => ({
        audience,
        scope: "mcp payroll",
        accessTokenFormat: "jwt",
      }),
    },
  },
});

/** @type {import("node:http").RequestListener} */
async function signInAndConsent(request, response) {
  const { params } = await provider.interactionDetails(request, response);
  const grant = new provider.Grant({ accountId: ACCOUNT, clientId: String(params.client_id) });
  grant.addOIDCScope(String(params.scope));
  grant.addResourceScope(String(params.resource), String(params.scope));
  await provider.interactionFinished(request, response, {
    login: { accountId: ACCOUNT },
    consent: { grantId: await grant.save() },
  });
}

const protocol = provider.callback();
server.on("request", (request, response) => {
  const handle = request.url?.startsWith("/interaction/") ? signInAndConsent : protocol;
  handle(request, response);
});
console.log(`issuer ${provider.issuer}`);
