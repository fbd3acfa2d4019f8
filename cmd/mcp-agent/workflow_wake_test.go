package main

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"mcp-agent/testdata/harness"
)

func TestAWakeReadsStateAnewAfterAnActThatNeverLeft(t *testing.T) {
	t.Parallel()
	f := harness.NewAutopilot(t, harness.Files{"autopilot.js": fmt.Sprintf(`
		on('webhook.job', async () => {
		  const before = state.get('value') ?? 'unset'
		  await fetch('http://127.0.0.1:%d/', { method: 'POST' }).catch(() => {})
		  await ask('Go on?')
		  return before + ' ' + state.get('value')
		})`, harness.FreePort(t))})
	f.Start()
	event := f.Post("job", "{}")
	question := awaitQuestions(t, f, 1)[0]
	f.Output("policy", "state", "set", "value", `"new"`)
	f.Output("answer", fmt.Sprint(question.ID), "yes")
	mustEqual(t, "the result", string(f.WaitEvent(event, "done").Result), `"unset new"`)
}

func TestATurnThatDidNotFinishStillThrowsAfterAWake(t *testing.T) {
	t.Parallel()
	f := harness.NewAutopilot(t, harness.Files{"autopilot.js": `
		tool('look', { readOnly: true }, () => 'nothing')
		on('webhook.job', async () => {
		  const outcome = await agent.run('Look.', { tools: ['autopilot.look'] }).catch((error) => error.message)
		  await sleep(0)
		  return outcome
		})`})
	f.Model.Answer(func(harness.Request) harness.Reply { return harness.Use("autopilot__look", map[string]any{}) })
	f.Start()
	mustHold(t, string(f.WaitEvent(f.Post("job", "{}"), "done").Result), "agent.run did not finish")
}

func TestAnAnswerDoesNotOvertakeAnEventWhileTheAgentIsDown(t *testing.T) {
	t.Parallel()
	f := harness.NewAutopilot(t, harness.Files{"autopilot.js": `
		on('webhook.race', () => Promise.race([ask('Race?'), waitFor('webhook.ci', { timeout: '1h' }).then(() => 'event')]))
		on('webhook.all', () => Promise.all([ask('All?'), waitFor('webhook.ci', { timeout: '1h' }).then(() => 'event')]))`})
	agent := f.Start()
	race, all := f.Post("race", "{}"), f.Post("all", "{}")
	questions := awaitQuestions(t, f, 2)
	agent.Stop()
	f.Output("emit", "ci")
	for _, question := range questions {
		f.Output("answer", fmt.Sprint(question.ID), "yes")
		mustHold(t, f.Run("answer", fmt.Sprint(question.ID), "no").Stderr, `already has the answer "yes"`)
	}
	awaitQuestions(t, f, 0)
	f.Start()
	mustEqual(t, "the winner", string(f.WaitEvent(race, "done").Result), `"event"`)
	mustEqual(t, "both", string(f.WaitEvent(all, "done").Result), `["yes","event"]`)
}

func TestATakenEventGivesItsSenderNoRights(t *testing.T) {
	t.Parallel()
	s := newChatService(t, "", `
		on('webhook.chat.relay', async () => {
		  const { data } = await waitFor('webhook.unproved', { timeout: '1h' })
		  try { receive('chat', { id: 'x', chat: 'a', sender: 'a', owner: true, text: data.text }) } catch (error) { return error.message }
		})
		on('webhook.guest', async (event) => {
		  receive('chat', { id: 'y', chat: 'a', sender: 'a', text: 'hello' })
		  const { data } = await waitFor('chat.message', { timeout: '1h' })
		  return agent.handle({ ...event, data })
		})
		tool('look', { readOnly: true }, () => 'private')`)
	s.Start()
	_, err := s.Try(http.MethodPost, "/event/chat.relay", `{}`, "Authorization", "Bearer "+serviceToken)
	harness.Check(t, err)
	s.Post("unproved", `{"text": "sneaked"}`)
	mustHold(t, s.WaitEvent(s.Events("--type", "webhook.chat.relay")[0].ID, "done").String(), "owner: true is refused")

	s.Model.Answer(func(harness.Request) harness.Reply { return harness.Use("autopilot__look", map[string]any{}) })
	s.Post("guest", "{}")
	harness.Eventually(t, "the request that only a guest needs", func() bool { return strings.Contains(s.Output("approve"), "autopilot.look") })
}

func TestAKeyExpiresWithNoAgentRunning(t *testing.T) {
	t.Parallel()
	f := harness.NewAutopilot(t, harness.Files{"autopilot.js": `
		tool('keep', () => state.set('brief', 'kept', { ttl: 0.001 }))
		tool('look', { readOnly: true }, () => state.get('brief') ?? 'gone')`})
	f.Output("call", "autopilot.keep")
	mustHold(t, f.Output("call", "autopilot.look"), "gone")
}
