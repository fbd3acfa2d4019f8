package feishu

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/gorilla/websocket"

	"mcp-agent/runtime/store"
	"mcp-agent/terminals/channel"
)

const (
	defaultPing = 120 * time.Second

	codeBusy        = 1
	codeInternal    = 1000040343
	codeConnections = 1000040350
	tooMany         = "the app has too many long connections; stop its other clients"
)

type clientConfig struct{ PingInterval int32 }

func (c clientConfig) interval() time.Duration {
	return time.Duration(max(c.PingInterval, 0)) * time.Second
}

// endpoint returns an address that holds a ticket for one connection.
func (a *App) endpoint(ctx context.Context) (string, clientConfig, error) {
	settings := settingsOf(a.channel)
	response, err := channel.Post(a.base+"/callback/ws/endpoint", map[string]string{"AppID": settings.AppID, "AppSecret": settings.AppSecret}).Do(ctx, a.client)
	if err != nil {
		return "", clientConfig{}, err
	}
	var answer struct {
		envelope
		Data struct {
			URL          string
			ClientConfig clientConfig
		}
	}
	_ = json.Unmarshal(response.Body, &answer) // then there is no address
	failure := channel.Failf(channel.Temporary, "Feishu gave no long connection (%s)", answer.said(response, settings.AppSecret))
	switch {
	case answer.Code == 0 && answer.Data.URL != "":
		return answer.Data.URL, answer.Data.ClientConfig, nil
	case answer.Code == codeConnections:
		failure.Text, failure.Wait = failure.Text+": "+tooMany, channel.FinalWait
	case response.Status == http.StatusOK && answer.Code != 0 && answer.Code != codeBusy && answer.Code != codeInternal:
		failure.Text, failure.Wait = failure.Text+"; it must be a self-built app; "+checkCredentials, channel.FinalWait
	}
	return "", clientConfig{}, failure
}

func dial(ctx context.Context, address string) (*channel.Socket, error) {
	socket, refusal, err := channel.Dial(ctx, address)
	status := refusal.Get("Handshake-Status")
	if err == nil || status == "" {
		return socket, err
	}
	failure := channel.Failf(channel.Temporary, "Feishu refused the long connection (%s %s)", status, channel.Excerpt(refusal.Get("Handshake-Msg")))
	if refusal.Get("Handshake-Autherrcode") == strconv.Itoa(codeConnections) {
		failure.Text, failure.Wait = failure.Text+": "+tooMany, channel.FinalWait
	} else if status == "403" {
		failure.Wait = channel.FinalWait
	}
	return nil, failure
}

// connection is one long connection.
type connection struct {
	*App
	socket   *channel.Socket
	service  uint64
	interval time.Duration
	pings    *time.Ticker
	parts    assembly
}

// Listen holds one long connection. It costs no API call while it is idle.
func (a *App) Listen(ctx context.Context) error {
	if a.self.Load() == nil {
		if _, err := a.identify(ctx); err != nil {
			return err
		}
	}
	address, settings, err := a.endpoint(ctx)
	if err != nil {
		return err
	}
	c := &connection{App: a, interval: cmp.Or(settings.interval(), defaultPing), parts: assembly{}}
	if c.socket, err = dial(ctx, address); err != nil {
		return err
	}
	defer c.socket.Close()
	parsed, _ := url.Parse(address) // it has just been dialled
	c.service, _ = strconv.ParseUint(parsed.Query().Get("service_id"), 10, 32)
	return c.serve(ctx)
}

func (c *connection) serve(ctx context.Context) error {
	c.pings = time.NewTicker(c.interval)
	defer c.pings.Stop()
	silence := time.NewTimer(2*c.interval + c.silenceMargin)
	defer silence.Stop()
	err := c.write(ping(c.service))
	for err == nil {
		select {
		case <-ctx.Done():
			err = ctx.Err()
		case <-c.pings.C:
			err = c.write(ping(c.service))
		case <-silence.C:
			err = errors.New("the long connection to Feishu has gone silent")
		case first, open := <-c.socket.Frames:
			if !open {
				return fmt.Errorf("the long connection to Feishu ended: %w", c.socket.Err)
			}
			err = c.handle(c.socket.Batch(first))
			silence.Reset(2*c.interval + c.silenceMargin)
		}
	}
	return err
}

func (c *connection) write(f frame) error { return c.socket.Write(websocket.BinaryMessage, f.encode()) }

// verdict is the payload of an acknowledgement.
type verdict struct {
	Code int    `json:"code"`
	Data []byte `json:"data,omitempty"`
}

// handle stores a batch's messages, and then acknowledges its events, those of no interest too.
func (c *connection) handle(batch [][]byte) error {
	began := time.Now()
	var events []frame
	var toasts [][]byte
	var messages []channel.Message
	for _, raw := range batch {
		f, err := decodeFrame(raw)
		if err != nil {
			continue
		}
		if f.get(fieldMethod).number != methodData {
			c.reconfigure(f)
		} else if payload, whole := c.parts.add(f, began); whole {
			message, ok := parseEvent(payload, *c.self.Load())
			toast, err := c.click(payload)
			if err != nil {
				return err
			}
			if events, toasts = append(events, f), append(toasts, toast); ok {
				messages = append(messages, message)
			}
		}
	}
	// Events that cannot be stored are left unacknowledged, and Feishu sends them again.
	err := c.channel.Take(nil, messages...)
	for i := 0; i < len(events) && err == nil; i++ {
		err = c.write(events[i].ack([]byte(store.Encode(verdict{http.StatusOK, toasts[i]})), time.Since(began)))
	}
	return err
}

// reconfigure takes the settings that a pong may carry.
func (c *connection) reconfigure(pong frame) {
	var settings clientConfig
	if json.Unmarshal(pong.get(fieldPayload).bytes, &settings) == nil && settings.interval() > 0 && settings.interval() != c.interval {
		c.interval = settings.interval()
		c.pings.Reset(c.interval)
	}
}
