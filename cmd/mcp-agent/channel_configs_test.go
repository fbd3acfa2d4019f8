package main

import (
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"mcp-agent/testdata/harness"
	"mcp-agent/testdata/platforms"
)

// startSOCKS is a SOCKS5 proxy to one loopback server. It counts its connections.
func startSOCKS(t *testing.T, server string) (address string, used *atomic.Int32) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	harness.Check(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	used = new(atomic.Int32)
	relay := func(client net.Conn) {
		defer client.Close()
		greeting, request := make([]byte, 3), make([]byte, 10) // no password, and an IPv4 address
		_, _ = io.ReadFull(client, greeting)
		_, _ = client.Write([]byte{5, 0})
		_, _ = io.ReadFull(client, request)
		target := fmt.Sprint(net.IP(request[4:8]), ":", binary.BigEndian.Uint16(request[8:]))
		if "http://"+target != server {
			return
		}
		upstream, err := net.Dial("tcp", target)
		if err != nil {
			return
		}
		defer upstream.Close()
		used.Add(1)
		_, _ = client.Write([]byte{5, 0, 0, 1, 0, 0, 0, 0, 0, 0})
		go func() { _, _ = io.Copy(client, upstream) }()
		_, _ = io.Copy(upstream, client)
	}
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			go relay(client)
		}
	}()
	return listener.Addr().String(), used
}

func TestChannelsInConfigsAsUsersWriteThem(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"chat.toml", "autopilot.toml"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			qq, feishu, weixin := platforms.NewQQ(t), platforms.NewFeishu(t), platforms.NewWeixin(t)
			dead := httptest.NewServer(http.NotFoundHandler())
			t.Cleanup(dead.Close)
			proxy, proxied := startSOCKS(t, qq.URL)
			original, err := os.ReadFile(harness.Root("cmd", "mcp-agent", "testdata", "configs", name))
			harness.Check(t, err)
			f := newChannelFolder(t, "")
			f.Env = append(f.Env, "PATH="+t.TempDir()) // so the outside programs are missing, and none is downloaded
			q, s, w := qq.Keys(), feishu.Keys(), weixin.Keys()
			f.Write("mcp-agent.toml", strings.NewReplacer(
				"http://127.0.0.1:11434/v1", f.Model.URL, "8088", fmt.Sprint(harness.FreePort(t)), "127.0.0.1:1080", proxy,
				"https://maps.example", dead.URL, "https://tools.example", dead.URL, `'D:\', 'E:\'`, "'.'",
				"https://weixin.example", weixin.URL, "https://cdn.weixin.example", weixin.URL, "b2@im.wechat", chatOwner,
				`app_secret      = "placeholder"`, fmt.Sprintf("app_secret = %q\nbase_url = %q\ntoken_url = %q", q["app_secret"], qq.URL, q["token_url"]),
				`app_secret   = "placeholder"`, fmt.Sprintf("app_secret = %q\nbase_url = %q", s["app_secret"], feishu.URL),
				`bot_token     = "placeholder"`, fmt.Sprintf("bot_token = %q\ncdn_base_url = %q", w["bot_token"], w["cdn_base_url"]),
				`--app-secret=placeholder"]`, fmt.Sprintf(`--app-secret=%s", "--base-url=%s", "--token-url=%s"]`, q["app_secret"], qq.URL, q["token_url"]),
				`--app-secret=placeholder",`, fmt.Sprintf(`--app-secret=%s", "--base-url=%s",`, s["app_secret"], feishu.URL),
				"a1@im.bot:placeholder", w["bot_token"],
			).Replace(string(original)))
			r := &channelRig{Folder: f, Platform: qq, agent: f.Start(), t: t}
			defer r.stopAndCheck()

			for _, p := range []platforms.Platform{qq, feishu, weixin} {
				if r.Platform = p; name == "autopilot.toml" && p != weixin {
					r.Output("pair", pairLine.FindStringSubmatch(r.ask("hello", "mcp-agent pair").Text)[1])
				}
				r.Say(platforms.Incoming{File: &platforms.File{Kind: "file", Name: "list.txt", Data: "milk for " + p.Type()}})
				saved := savedAs.FindStringSubmatch(r.Await(chatOwner, "saved as").Text)[1]
				r.ask("use filesystem__read_file "+harness.JSON(map[string]string{"path": saved}), "result: milk for "+p.Type())
			}
			mustEqual(t, "whether QQ's file came through the proxy", proxied.Load() > 0, name == "chat.toml")
		})
	}
}
