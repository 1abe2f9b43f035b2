// The test agent of ../README.md, built on @a2a-js/sdk.
import { generateKeyPairSync, randomUUID } from 'node:crypto';
import { once } from 'node:events';
import express from 'express';
import { AgentCard, Message, Part, Task, TaskArtifactUpdateEvent, TaskStatusUpdateEvent, generateAgentCardSignature } from '@a2a-js/sdk';
import { AgentEvent, DefaultRequestHandler, InMemoryPushNotificationStore, InMemoryTaskStore } from '@a2a-js/sdk/server';
import { agentCardHandler, jsonRpcHandler, restHandler } from '@a2a-js/sdk/server/express';

const say = (text) => ({ messageId: randomUUID(), role: 'ROLE_AGENT', parts: [{ text }] });
const hanging = new Map();

const executor = {
  async execute({ taskId, contextId, task, userMessage }, bus) {
    const status = (state, message) => bus.publish(AgentEvent.statusUpdate(TaskStatusUpdateEvent.fromJSON({
      taskId, contextId, status: { state: `TASK_STATE_${state}`, message, timestamp: new Date().toISOString() },
    })));
    const artifact = (parts, append) => bus.publish(AgentEvent.artifactUpdate(TaskArtifactUpdateEvent.fromJSON({
      taskId, contextId, append, artifact: { artifactId: 'a', parts },
    })));
    const parts = userMessage.parts.map(Part.toJSON);
    const word = parts[0].text;
    if (word === 'hello') {
      bus.publish(AgentEvent.message(Message.fromJSON({ ...say('hello to you'), contextId })));
      return bus.finished();
    }
    bus.publish(AgentEvent.task(task ?? Task.fromJSON({ id: taskId, contextId, status: { state: 'TASK_STATE_SUBMITTED' } })));
    status('WORKING');
    if (word === 'ask') return status('INPUT_REQUIRED', say('where?'));
    if (word === 'fail') return status('FAILED', say('no luck'));
    if (word === 'hang') {
      return new Promise((resolve) => hanging.set(taskId, () => resolve(status('CANCELED'))));
    }
    if (task) {
      artifact([{ text: `sunny in ${word}` }]);
    } else if (word === 'count') {
      ['one', ' two', ' three'].forEach((text, i) => artifact([{ text }], i > 0));
    } else {
      artifact(parts);
    }
    status('COMPLETED');
  },
  async cancelTask(taskId) {
    hanging.get(taskId)?.();
  },
};

const app = express();
const server = app.listen(0, '127.0.0.1');
await once(server, 'listening');
const origin = `http://127.0.0.1:${server.address().port}`;
const { publicKey, privateKey } = generateKeyPairSync('ec', { namedCurve: 'P-256' });
const sign = generateAgentCardSignature(privateKey, { alg: 'ES256', typ: 'JOSE', kid: 'k' });
const userBuilder = async () => ({ isAuthenticated: true, userName: 'tester' });

for (const [name, protocolBinding, serve] of [['rpc', 'JSONRPC', jsonRpcHandler], ['rest', 'HTTP+JSON', restHandler]]) {
  for (const protocolVersion of ['1.0', '0.3']) {
    const path = `/${name}-${protocolVersion}`;
    const card = AgentCard.fromJSON({
      name: 'peer', description: 'does as it is told', version: '1',
      supportedInterfaces: [{ url: origin + path, protocolBinding, protocolVersion, tenant: protocolVersion === '1.0' ? 'acme' : '' }],
      capabilities: { streaming: true, pushNotifications: true, extendedAgentCard: true },
      defaultInputModes: ['text/plain'], defaultOutputModes: ['text/plain'],
      skills: [{ id: 'obey', name: 'Obey', description: 'see the first word', tags: ['test'] }],
    });
    const requestHandler = new DefaultRequestHandler(card, new InMemoryTaskStore(), executor, undefined,
      new InMemoryPushNotificationStore(), { async send() {} }, { ...card, name: 'extended peer' }, sign);
    const legacyCompat = { enabled: protocolVersion === '0.3' };
    app.use(`${path}/.well-known/agent-card.json`, agentCardHandler({ agentCardProvider: requestHandler, legacyCompat }));
    app.use(path, serve({ requestHandler, userBuilder, legacyCompat }));
  }
}

console.log(origin, publicKey.export({ type: 'spki', format: 'der' }).toString('base64'));
process.stdin.on('end', () => process.exit()).resume();
