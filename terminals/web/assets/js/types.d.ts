// What the server sends. Times are RFC 3339, and the JSON of events, arguments and results is text.

type Child = Node | string | number | false | null | undefined | Child[]
type Markup = string | [tag: string, attributes: Record<string, string> | null, ...children: Markup[]]

/** A page is made when its address is opened. It takes a later address of its own kind if `open` says so. */
interface Page {
  node: HTMLElement
  open?(path: string[]): boolean
  chat?(): string
  onStatus?(status: Status): void
  onFiles?(files: File[]): void
}

interface Status {
  agent: string
  terminal: string
  autopilot: boolean
  first_run: boolean
  paused: boolean
  sessions: Session[]
  more: boolean
  requests: Approval[]
  running: number[]
  forms: Form[]
  /** The sessions that show an open question. */
  questioned: number[]
  /** How many questions are open. */
  questions: number
}
/** A server's question. */
interface Form { id: string; chat: string; session: number; message: string; schema: string }
interface FormField {
  type?: string
  title?: string
  description?: string
  default?: unknown
  minimum?: number
  maximum?: number
  enum?: string[]
  enumNames?: string[]
  oneOf?: { const: string; title?: string }[]
  anyOf?: { const: string; title?: string }[]
  items?: FormField
}
interface Session { id: number; chat: string; title: string; updated: string; delivered: number }
interface ChatList { sessions: Session[]; more: boolean }
interface Approval {
  askers: { chat: string; session: number }[]
  id: number
  time: string
  tool: string
  args: string
  chat?: string
  guest?: boolean
  session?: number
  reason?: string
  reason_zh?: string
  preview?: string
  scope?: string
  may_last?: boolean
  event?: EventName
}
interface Command { name: string; usage?: string; help: string }
interface Welcome { commands: Command[]; reachable: boolean; model: string; address: string; config: string }

/** While it is being uploaded it has no id, but a key for that. */
interface Attachment { id: string; name: string; image: boolean; upload?: string }
interface Outgoing { id: string; chat: string; session: number; text: string; files: Attachment[] }
interface Receipt { id: string; event?: number; reply?: Markup[]; unused?: Attachment[] }
interface Draft { text: string; files: Attachment[] }
/** A call that its turn left waiting for approval. */
interface LateCall { request: number; status: string; text?: string }
interface Call { id: string; server: string; name: string; args: string; read_only: boolean }
interface Item {
  key: string
  kind: string
  time: string
  turn?: string
  ui?: boolean
  event?: number
  failed?: boolean
  silent?: boolean
  text?: string
  content?: Markup[]
  reasoning?: string
  images?: string[]
  files?: Attachment[]
  calls?: Call[]
  call?: string
  denied?: boolean
  late?: LateCall
  question?: Question
}
/** A handler's question. */
interface Question { id: number; text: string; choices: string[]; due?: string; status: string; answer?: string }
interface Cursor { message: number; ui: number }
interface Turn { began: string; content?: Markup[]; reasoning?: string; notice?: string; calls: Record<string, string> }
interface ChatFrame {
  reset?: boolean
  older?: Cursor
  items: Item[]
  closed?: Question[]
  late?: LateCall[]
  chat: string
  title: string
  session: number
  model: string
  tokens: number
  unanswered: number[]
  turn: Turn | null
}

interface Tool { name: string; description: string; schema: string; read_only: boolean; asks: boolean; denied: boolean }
interface ServerCard {
  name: string
  kind: string
  description: string
  endpoint?: string
  health: string
  error?: string
  tools: Tool[]
  handlers?: string[]
  grants?: Record<string, string[]>
  limits?: Record<string, string[]>
  remote?: boolean
  pinned?: boolean
  installed?: boolean
}
interface EntryForm { name: string; values: Record<string, string>; version: string }
interface Imported { name: string; status: string; renamed_from?: string; reason?: string; needs?: string[]; ignored?: string[] }
interface LoginState { has_page: boolean; picture: string; note: string; over: boolean; failure: string }
interface Provider { name: string; address: string; takes_key: boolean }
interface ModelCard { name: string; model: string; address: string; has_key: boolean }
interface ModelTrial { detail: string; doubtful: boolean; warnings: string[] | null }
interface ChannelCard { name: string; type: string; health: string; error?: string; owner: string; is_server: boolean; has_login: boolean }
interface Platform { name: string; keys: { key: string; required: boolean; secret: boolean }[] }
interface Settings { models: ModelCard[]; providers: Provider[]; channels: ChannelCard[]; platforms: Platform[]; first_run: boolean; folder: string }
interface ToolResult { text: string; is_error?: boolean; images?: { data: string }[] }

interface Listing<Row> { rows: Row[]; more: boolean }
interface Spend { calls: number; input_tokens: number; output_tokens: number; cost: number; unpriced_calls?: number }
interface Bucket extends Spend { time: string; events: number; model: number }
interface Chart { buckets: Bucket[]; total: Bucket; undecided: number }
interface Summary {
  backlog: { pending: number; running: number; waiting: number; sleeping: number; failed: number; unsent: number }
  chart: Chart
  today: Spend & { unattended_tokens: number; unattended_cost: number }
  budget: number
  cost_budget?: number
}
interface EventName { id: number; type: string }
interface EventRow { id: number; type: string; time: string; status: string; preview: string; model: boolean; finished?: string }
interface EventsFrame extends Listing<EventRow> { summary: Summary; last: number; unsearched: number; trace: Trace | null }
interface Step {
  kind: string
  name: string
  started: string
  finished?: string
  args: string
  answer: string
  error?: string
  tokens?: number
  cost?: number
  items?: Item[]
  cut?: boolean
}
interface Wait { id: number; kind: string; args: string; started: string; due?: string; ended?: string; event?: number; answer?: string; withdrawn?: boolean }
interface Handler {
  handler: string
  key?: string
  status: string
  failed_tries?: number
  started?: string
  finished?: string
  error?: string
  result?: string
  steps: Step[]
  waits: Wait[]
  hidden: number
  batch?: { first: number; events: number }
  usage?: Spend
  sends?: { text: string; to?: string; status?: string; reason?: string }[]
  emits?: { type?: string; key?: string; delay?: number }[]
}
interface Trace { id: number; type: string; time: string; status: string; due?: string; chat?: string; data: string; headers?: string; query?: string; files?: string; handlers: Handler[]; retried: Handler[] }
interface Upcoming { key: string; kind: string; due?: string; text?: string; handler?: string; emit_key?: string; cron?: string; zone?: string; timer?: number; event?: number }
interface QuestionRow extends Omit<Question, 'status'> { event: number; type: string; time: string }
interface OutboxMessage { id: number; time: string; chat: string; text: string; cut?: boolean; event?: number; status: string; reason?: string }
interface StateEntry { space?: string; key: string; value: string; cut?: boolean; expires?: string }
interface ProgramFrame { scripts: string[]; files: string[]; versions: Record<string, string>; problem?: string }
interface TestResult { name: string; passed: boolean; error?: string }
interface Replay {
  events: number
  turns_before: number
  turns_after: number
  differences: { event: number; type: string; before: string[] | null; after: string[] | null }[] | null
}
