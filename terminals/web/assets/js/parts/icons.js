import { h, svg } from './dom.js'

/** @param {number} x @param {number} y @param {number} r */
const circle = (x, y, r) => `M${x - r} ${y}a${r} ${r} 0 1 0 ${2 * r} 0a${r} ${r} 0 1 0 ${-2 * r} 0`

/** Outlines on a grid of 24. @type {Record<string, string>} */
const paths = {
  alert: `${circle(12, 12, 9)}M12 7.5v5.5M12 16.4v.1`,
  bell: 'M5 17h14l-1.5-2.5V10a5.5 5.5 0 0 0-11 0v4.5zM10 20.5h4',
  bolt: 'M13 3 5 13.5h6L11 21l8-10.5h-6z',
  chat: 'M7 4.5h10a3.5 3.5 0 0 1 3.5 3.5v5.5A3.5 3.5 0 0 1 17 17h-6l-4.5 3.5V17a3.5 3.5 0 0 1-3-3.5V8A3.5 3.5 0 0 1 7 4.5z',
  check: 'm5 12.5 4.5 4.5L19 7.5',
  chevron: 'm9.5 6 6 6-6 6',
  clock: `${circle(12, 12, 9)}M12 7v5l3 2.5`,
  close: 'm6 6 12 12M18 6 6 18',
  code: 'm8 7-5 5 5 5M16 7l5 5-5 5M13.5 5l-3 14',
  compose: 'M11 4.5H7A2.5 2.5 0 0 0 4.5 7v10A2.5 2.5 0 0 0 7 19.5h10a2.5 2.5 0 0 0 2.5-2.5v-4M10 14l.7-3.2L18 3.5 20.5 6l-7.3 7.3z',
  contrast: `${circle(12, 12, 8.5)}M12 3.5v17M12 8h7M12 12h8.5M12 16h7`,
  copy: 'M10.5 8.5h7a2 2 0 0 1 2 2v7a2 2 0 0 1-2 2h-7a2 2 0 0 1-2-2v-7a2 2 0 0 1 2-2zM15 4.5H7A2.5 2.5 0 0 0 4.5 7v8',
  cube: 'm12 3 8 4.5v9L12 21l-8-4.5v-9zM4 7.5l8 4.5 8-4.5M12 12v9',
  database: 'M5 6.5c0-4 14-4 14 0s-14 4-14 0v11c0 4 14 4 14 0v-11M5 12c0 4 14 4 14 0',
  down: 'M12 5v14m-6-6 6 6 6-6',
  file: 'M6 3.5h7.5L18.5 8.5v12H6zM13 3.5V9h5.5',
  globe: `${circle(12, 12, 8.5)}M3.5 12h17M12 3.5c-5 5-5 12 0 17M12 3.5c5 5 5 12 0 17`,
  menu: 'M4 7h16M4 12h16M4 17h10',
  monitor: 'M3 12h4l3-7 4 14 3-7h4',
  pause: 'M9 6v12M15 6v12',
  pencil: 'm4.5 19.5 1-4.5L16 4.5 19.5 8 9 18.5zM13.5 7l3.5 3.5',
  play: 'M8 5.5v13L18.5 12z',
  plus: 'M12 5v14M5 12h14',
  retry: 'M19 8.5A7.7 7.7 0 1 0 19.5 14M19.5 4v5h-5',
  search: `${circle(10.5, 10.5, 6)}M15 15l5 5`,
  send: 'M20.5 3.5 3.5 10l7 3.5 3.5 7zM10.5 13.5l10-10',
  settings: `M4 7.5h9M17 7.5h3M4 16.5h3M11 16.5h9${circle(15, 7.5, 2)}${circle(9, 16.5, 2)}`,
  shield: 'M12 3.5 5 6v6c0 4.5 3.5 7.3 7 8.5 3.5-1.2 7-4 7-8.5V6zM12 8.5v4M12 15.5v.1',
  spark: 'M12 3.5c.8 5.2 3.3 7.7 8.5 8.5-5.2.8-7.7 3.3-8.5 8.5-.8-5.2-3.3-7.7-8.5-8.5 5.2-.8 7.7-3.3 8.5-8.5z',
  stop: 'M8 8h8v8H8zM10 10h4v4h-4zM12 11v2',
  tools: 'M9 3v4.5M15 3v4.5M6 7.5h12V11a6 6 0 0 1-12 0zM12 17v4',
  trash: 'M4.5 7h15M9.5 7V4.5h5V7M6.5 7l1 12.5h9l1-12.5',
  up: 'M12 19V5m-6 6 6-6 6 6',
  upload: 'M12 15V4M7.5 8.5 12 4l4.5 4.5M4.5 14v5.5h15V14',
}

/** @param {string} name */
export const icon = (name) => svg('svg', { class: `icon icon-${name}`, viewBox: '0 0 24 24', 'aria-hidden': 'true' }, svg('path', { d: paths[name] }))

/** @param {string} name @param {string} label @param {(event: Event) => void} onclick */
export const iconButton = (name, label, onclick) =>
  h('button.quiet.square', { type: 'button', title: label, 'aria-label': label, 'data-action': name, onclick }, icon(name))
