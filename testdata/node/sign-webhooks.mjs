// Signs a body with the senders' own libraries, and prints the headers by route.
// Usage: node sign-webhooks.mjs BODY SECRET AGE_IN_SECONDS...
import { sign } from '@octokit/webhooks-methods'
import { Webhook } from 'standardwebhooks'
import Stripe from 'stripe'

const [body, secret, ...ages] = process.argv.slice(2)
for (const age of ages) {
  const timestamp = Math.floor(Date.now() / 1000) - Number(age)
  const signature = new Webhook(secret).sign('msg_1', new Date(timestamp * 1000), body)
  const standard = (prefix) => [`${prefix}-id`, 'msg_1', `${prefix}-timestamp`, String(timestamp), `${prefix}-signature`, signature]
  console.log(JSON.stringify({
    stripe: ['Stripe-Signature', Stripe.webhooks.generateTestHeaderString({ payload: body, secret, timestamp })],
    standard: standard('webhook'),
    svix: standard('svix'),
    github: ['X-Hub-Signature-256', await sign(secret, body), 'X-GitHub-Delivery', 'd1'],
  }))
}
