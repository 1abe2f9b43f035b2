// The test caller of ../README.md, built on @a2a-js/sdk.
import { createPublicKey, randomUUID } from 'node:crypto';
import { Part, SendMessageRequest, verifyAgentCardSignature } from '@a2a-js/sdk';
import { ClientFactory, DefaultAgentCardResolver, JsonRpcTransportFactory } from '@a2a-js/sdk/client';

const [version, origin, data] = process.argv.slice(2);
const legacyCompat = { enabled: version === '0.3' };

const card = await new DefaultAgentCardResolver({ legacyCompat }).resolve(origin);
if (process.env.CARD_KEY) {
  await verifyAgentCardSignature(async (id) => {
    console.log('key', id);
    return createPublicKey({ key: Buffer.from(process.env.CARD_KEY, 'base64'), format: 'der', type: 'spki' });
  })(card);
}
card.skills.forEach((skill) => console.log('skill', skill.id));
card.supportedInterfaces = card.supportedInterfaces.filter((face) => face.protocolVersion.startsWith(version));

const fetchImpl = (url, init) => fetch(process.env.PROXY + new URL(url).pathname, init);
const client = await new ClientFactory({ transports: [new JsonRpcTransportFactory({ fetchImpl, legacyCompat })] }).createFromAgentCard(card);
const answer = await client.sendMessage(SendMessageRequest.fromJSON({
  message: { messageId: randomUUID(), role: 'ROLE_USER', parts: [{ data: JSON.parse(data) }] },
}));
console.log(Part.toJSON(answer.parts[0]).text);
