// The one connection to the agent. After a break it asks for its view again, and gets the whole of it.

import { language } from './i18n.js'
import { keyed } from './key.js'

/** The server says something at least every 15 seconds. */
const silenceTime = 40_000
const longestRetry = 3000

/** @type {Record<string, (data: any, error?: string) => void>} */
const listeners = {}
/** @type {WebSocket | undefined} */
let socket
let watching = { view: '', seq: 0 }
/** @type {(data: any) => void} */
let onView = () => {}
let failures = 0
let silence = 0

/**
 * Listens for a kind of frame that belongs to no view, or for "open", "close" and "error".
 * @param {string} type
 * @param {(data: any, error?: string) => void} listener
 */
export function listen(type, listener) {
  listeners[type] = listener
}

/**
 * Follows a view, in place of the one before.
 * @param {{ view: string } & Record<string, unknown>} view
 * @param {(data: any) => void} show
 */
export function watch(view, show) {
  watching = { ...view, seq: watching.seq + 1 }
  onView = show
  send({ watch: watching })
}

/** Sends a frame if there is a connection. @param {object} frame */
export function send(frame) {
  if (socket?.readyState === WebSocket.OPEN) socket.send(JSON.stringify(frame))
}

export function connect() {
  socket = new WebSocket(new URL(keyed(`ws?language=${language}`), location.href).href.replace(/^http/, 'ws'))
  expectWord()
  socket.onopen = () => {
    failures = 0
    listeners.open?.(null)
    send({ watch: watching })
  }
  socket.onclose = reconnect
  socket.onmessage = (message) => {
    expectWord()
    const { type, seq, data, error } = JSON.parse(message.data)
    if (seq && seq !== watching.seq) return
    if (error && type !== 'receipt') listeners.error?.(null, error)
    if (seq && data) onView(data)
    else if (data) listeners[type]?.(data, error)
  }
}

function expectWord() {
  clearTimeout(silence)
  silence = setTimeout(reconnect, silenceTime)
}

function reconnect() {
  clearTimeout(silence)
  if (socket) {
    socket.onclose = socket.onmessage = socket.onopen = null
    socket.close()
  }
  listeners.close?.(null)
  setTimeout(connect, Math.min(200 * 2 ** failures++, longestRetry))
}
