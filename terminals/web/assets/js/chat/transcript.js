import { h, swap } from '../parts/dom.js'
import { callKey, callStatus, drawItem } from './items.js'

/** @typedef {{ item: Item, node: HTMLElement, states: string }} Entry */
/** @typedef {import('./items.js').CallState} CallState */

const partLength = 60

/** Lets the browser pass over a part while it is out of sight, once it has learned its height. @param {Element} part */
const settle = (part) => requestAnimationFrame(() => requestAnimationFrame(() => part.classList.add('settled')))

/** A session's items, each drawn once, in parts. The work for a frame does not grow with the length of the session. */
export class Transcript {
  list = h('div.items', { role: 'log' })
  /** The owner's messages that wait for their turn, shown below the one that is running. */
  queue = h('div.items.queue')

  /** @type {Map<string, Entry>} */
  #entries = new Map()
  /** @type {Map<string, Item>} */
  #results = new Map()
  /** Those with calls that have yet to end. @type {Set<Entry>} */
  #unfinished = new Set()
  /** @type {Set<Entry>} */
  #queued = new Set()
  /** Those with an open question, by its id. @type {Map<number, Entry>} */
  #asking = new Map()
  /** The questions that have closed, also for items that are still on their way. @type {Map<number, Question>} */
  #closed = new Map()
  /** The latest news of late calls, by their requests. @type {Map<number, LateCall>} */
  #late = new Map()
  /** @type {Turn | null} */
  #turn = null
  /** The id of the turn that stored the latest message. @type {string | undefined} */
  #latestTurn
  /** @type {Approval[]} */
  #requests = []

  get empty() {
    return this.#entries.size === 0
  }

  /** @param {ChatFrame} frame */
  apply(frame) {
    if (frame.reset) {
      for (const collection of [this.#entries, this.#results, this.#unfinished, this.#queued, this.#asking]) collection.clear()
      this.list.replaceChildren()
      this.queue.replaceChildren()
    }
    this.#turn = frame.turn
    /** @param {Item} item */
    const waits = (item) => item.ui && item.kind === 'user' && frame.unanswered.includes(item.event ?? 0)
    for (const entry of this.#queued) if (!waits(entry.item)) this.#place(entry, false)
    for (const item of this.#withoutResults(frame.items)) {
      this.#latestTurn = item.turn ?? this.#latestTurn
      const known = this.#entries.get(item.key)
      if (known && (item.ui || !known.item.ui)) continue
      if (known) known.item = item // it has joined the history, and takes its place there
      this.#place(known ?? this.#draw(item), Boolean(waits(item)))
    }
    for (const call of frame.late ?? []) this.#late.set(call.request, call)
    for (const question of frame.closed ?? []) this.#close(question)
    this.#refreshCalls()
  }

  /** @param {Question} question */
  #close(question) {
    this.#closed.set(question.id, question)
    const entry = this.#asking.get(question.id)
    this.#asking.delete(question.id)
    if (entry) entry.node = swap(entry.node, drawItem({ ...entry.item, question }, this.#stateOf))
  }

  /** @param {Item[]} items those before the first */
  prepend(items) {
    const part = h('div.items.part')
    for (const item of this.#withoutResults(items).toReversed()) if (!this.#entries.has(item.key)) part.prepend(this.#draw(item).node)
    this.list.prepend(part)
    settle(part)
  }

  /** @param {Approval[]} requests those of this session */
  ask(requests) {
    this.#requests = requests
    this.#refreshCalls()
  }

  /** @param {Item[]} items */
  #withoutResults(items) {
    for (const item of items) if (item.kind === 'result') this.#results.set(callKey(item, item.call), item)
    return items.filter((item) => item.kind !== 'result')
  }

  /** @param {Entry} entry @param {boolean} queued */
  #place(entry, queued) {
    if (queued) this.#queued.add(entry)
    else this.#queued.delete(entry)
    ;(queued ? this.queue : this.#lastPart()).append(entry.node)
  }

  #lastPart() {
    const last = this.list.lastElementChild
    if (last && last.childElementCount < partLength) return last
    if (last) settle(last)
    return this.list.appendChild(h('div.items.part'))
  }

  /** @param {Item} item */
  #draw(item) {
    item.question &&= this.#closed.get(item.question.id) ?? item.question
    const entry = { item, node: drawItem(item, this.#stateOf), states: this.#statesOf(item) }
    this.#entries.set(item.key, entry)
    if (item.calls) this.#unfinished.add(entry)
    if (item.question?.status === 'open') this.#asking.set(item.question.id, entry)
    return entry
  }

  /** @type {import('./items.js').StateOf} */
  #stateOf = (item, call) => {
    const result = this.#results.get(callKey(item, call.id))
    if (result?.late) result.late = this.#late.get(result.late.request) ?? result.late
    const turn = item.turn === this.#latestTurn ? this.#turn : null
    const progress = turn?.calls[call.id]
    const asked = this.#requests.some((request) => request.tool === `${call.server}.${call.name}`)
    const open = progress === undefined ? (turn ? 'pending' : 'unknown') : asked ? 'asking' : 'running'
    return { result, progress, status: callStatus(result, open) }
  }

  /** @param {Item} item */
  #statesOf(item) {
    return (item.calls ?? []).map((call) => this.#stateOf(item, call)).map(({ status, progress }) => `${status} ${progress}`).join()
  }

  #refreshCalls() {
    for (const entry of this.#unfinished) {
      const { item } = entry
      const states = this.#statesOf(item)
      if (states !== entry.states) entry.node = swap(entry.node, drawItem(item, this.#stateOf))
      entry.states = states
      const ended = (/** @type {CallState} */ { result, status }) => result && status !== 'asking' && status !== 'running'
      if (item.calls?.every((call) => ended(this.#stateOf(item, call)))) this.#unfinished.delete(entry)
    }
  }
}
