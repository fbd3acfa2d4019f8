// Package sdks checks the fake model against the vendors' own SDKs: they must read its replies, and it must take their
// requests. It is a module of its own, which keeps those large libraries out of the product's go.mod.
package sdks

import (
	"fmt"
	"strings"
	"testing"

	"github.com/anthropics/anthropic-sdk-go/v2"
	anthropicoption "github.com/anthropics/anthropic-sdk-go/v2/option"
	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"
	"github.com/openai/openai-go/v3/responses"

	"mcp-agent/testdata/harness"
)

const arguments = `{"city":"苏州"}`

var first = harness.Reply{Reasoning: "I should look.", Text: "One moment, please.", Calls: []harness.Call{{Name: "weather", Arguments: arguments}}}

func equal(t *testing.T, got, want any) {
	t.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		t.Errorf("got  %v\nwant %v", got, want)
	}
}

// eachMode gives a test a model that calls a tool and then answers, and checks that it refused nothing.
func eachMode(t *testing.T, provider harness.Provider, test func(t *testing.T, model *harness.Model, stream bool)) {
	for _, stream := range []bool{false, true} {
		t.Run(fmt.Sprint("stream=", stream), func(t *testing.T) {
			model := harness.NewModel(t, first, harness.Say("Rain.")).Imitate(provider)
			test(t, model, stream)
			equal(t, len(model.Refusals()), 0)
			equal(t, model.Requests()[1].Last().Content, "wet")
		})
	}
}

func TestAnthropicReadsMessages(t *testing.T) {
	eachMode(t, harness.Anthropic, func(t *testing.T, model *harness.Model, stream bool) {
		// A service takes no key, address or profile from the environment, as a client would.
		service := anthropic.NewMessageService(anthropicoption.WithBaseURL(strings.TrimSuffix(model.URL, "v1")), anthropicoption.WithAPIKey("none"))
		params := anthropic.MessageNewParams{Model: harness.PricedModel, MaxTokens: 100, Messages: []anthropic.MessageParam{anthropic.NewUserMessage(anthropic.NewTextBlock("Weather?"))}}
		ask := func() *anthropic.Message {
			if !stream {
				message, err := service.New(t.Context(), params)
				harness.Check(t, err)
				return message
			}
			var message anthropic.Message
			events := service.NewStreaming(t.Context(), params)
			for events.Next() {
				harness.Check(t, message.Accumulate(events.Current()))
			}
			harness.Check(t, events.Err())
			return &message
		}
		message := ask()
		equal(t, []any{message.Content[0].Thinking, message.Content[1].Text, message.Content[2].Name, string(message.Content[2].Input), message.StopReason},
			[]any{first.Reasoning, first.Text, "weather", arguments, anthropic.StopReasonToolUse})
		equal(t, []int64{message.Usage.InputTokens, message.Usage.OutputTokens}, []int{model.Bill().Input, model.Bill().Output})

		params.Messages = append(params.Messages, message.ToParam(), anthropic.NewUserMessage(anthropic.NewToolResultBlock(message.Content[2].ID, "wet", false)))
		equal(t, ask().Content[0].Text, "Rain.")
	})
}

func TestOpenAIReadsResponses(t *testing.T) {
	eachMode(t, harness.OpenAI, func(t *testing.T, model *harness.Model, stream bool) {
		service := responses.NewResponseService(option.WithBaseURL(model.URL), option.WithAPIKey("none"))
		params := responses.ResponseNewParams{Model: "m", Store: openai.Bool(false), Include: []responses.ResponseIncludable{responses.ResponseIncludableReasoningEncryptedContent}}
		input := &params.Input.OfInputItemList
		*input = append(*input, responses.ResponseInputItemParamOfMessage("Weather?", responses.EasyInputMessageRoleUser))
		ask := func() *responses.Response {
			if !stream {
				response, err := service.New(t.Context(), params)
				harness.Check(t, err)
				return response
			}
			var response responses.Response
			var text strings.Builder
			var items int
			events := service.NewStreaming(t.Context(), params)
			for events.Next() {
				switch event := events.Current().AsAny().(type) {
				case nil:
					t.Errorf("an unknown event: %s", events.Current().RawJSON())
				case responses.ResponseTextDeltaEvent:
					text.WriteString(event.Delta)
				case responses.ResponseOutputItemDoneEvent:
					items++
				case responses.ResponseCompletedEvent:
					response = event.Response
				}
			}
			harness.Check(t, events.Err())
			equal(t, []any{text.String(), items}, []any{response.OutputText(), len(response.Output)})
			return &response
		}
		response := ask()
		reasoning, message, call := response.Output[0].AsReasoning(), response.Output[1].AsMessage(), response.Output[2].AsFunctionCall()
		equal(t, []any{reasoning.Summary[0].Text, response.OutputText(), call.Name, call.Arguments}, []any{first.Reasoning, first.Text, "weather", arguments})
		equal(t, []int64{response.Usage.InputTokens, response.Usage.OutputTokens}, []int{model.Bill().Input, model.Bill().Output})

		result := responses.ResponseInputItemFunctionCallOutputParam{CallID: openai.String(call.CallID)}
		result.Output.OfString = openai.String("wet")
		*input = append(*input, responses.ResponseInputItemUnionParam{OfReasoning: new(reasoning.ToParam())},
			responses.ResponseInputItemUnionParam{OfOutputMessage: new(message.ToParam())},
			responses.ResponseInputItemUnionParam{OfFunctionCall: new(call.ToParam())},
			responses.ResponseInputItemUnionParam{OfFunctionCallOutput: &result})
		equal(t, ask().OutputText(), "Rain.")
	})
}

func TestOpenAIReadsChatCompletions(t *testing.T) {
	eachMode(t, harness.OpenAI, func(t *testing.T, model *harness.Model, stream bool) {
		service := openai.NewChatCompletionService(option.WithBaseURL(model.URL), option.WithAPIKey("none"))
		params := openai.ChatCompletionNewParams{Model: "m", Messages: []openai.ChatCompletionMessageParamUnion{openai.UserMessage("Weather?")}}
		ask := func() *openai.ChatCompletion {
			if !stream {
				completion, err := service.New(t.Context(), params)
				harness.Check(t, err)
				return completion
			}
			var whole openai.ChatCompletionAccumulator
			chunks := service.NewStreaming(t.Context(), params)
			for chunks.Next() {
				equal(t, whole.AddChunk(chunks.Current()), true)
			}
			harness.Check(t, chunks.Err())
			return &whole.ChatCompletion
		}
		completion := ask()
		choice := completion.Choices[0]
		call := choice.Message.ToolCalls[0]
		equal(t, []any{choice.Message.Content, call.Function.Name, call.Function.Arguments, choice.FinishReason}, []any{first.Text, "weather", arguments, "tool_calls"})
		equal(t, []int64{completion.Usage.PromptTokens, completion.Usage.CompletionTokens}, []int{model.Bill().Input, model.Bill().Output})

		params.Messages = append(params.Messages, choice.Message.ToParam(), openai.ToolMessage("wet", call.ID))
		equal(t, ask().Choices[0].Message.Content, "Rain.")
	})
}
