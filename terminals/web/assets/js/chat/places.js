// Which chat is which, and what belongs in it.
import { t } from '../i18n.js'

/** @param {Status} status */
export const newChatAddress = (status) => (status.autopilot ? '#/chat/new' : '#/chat')

/** Autopilot's own chat has the events. @param {Status} status @param {string} chat */
export const isEventsChat = (status, chat) => status.autopilot && chat === status.terminal

/** @param {Status} status @param {string} chat @param {string} title */
export const chatTitle = (status, chat, title) => (isEventsChat(status, chat) ? t('Events') : title)

/** @param {Approval} request @param {string} chat @param {number} session */
export const wasAskedIn = ({ askers }, chat, session) => askers.some((asker) => asker.chat === chat || (session > 0 && asker.session === session))

/** A request of an event or another terminal has no chat among the pages'. @param {Status} status @param {Approval} request */
export const isFromElsewhere = (status, { askers }) => askers.every((asker) => asker.chat.split(':')[0] !== status.terminal)
