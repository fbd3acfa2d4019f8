// No context follows a promise here, so AsyncLocalStorage can be made, and not used.
const { withhold } = require('./errors')

class AsyncLocalStorage {
  // With no run there is no store.
  getStore() {}
  disable() {}
}
withhold(AsyncLocalStorage.prototype, 'AsyncLocalStorage', 'run enterWith exit', 'pass the value as an argument')

class AsyncResource {
  /** @param {Function} work @param {unknown} [_type] @param {unknown} [self] */
  static bind(work, _type, self) {
    return self === undefined ? work : work.bind(self)
  }

  /** @param {Function} work @param {unknown} [self] */
  bind(work, self) {
    return AsyncResource.bind(work, undefined, self)
  }

  /** @param {Function} work @param {unknown} self @param {unknown[]} args */
  runInAsyncScope(work, self, ...args) {
    return work.apply(self, args)
  }

  emitDestroy() {
    return this
  }
}

module.exports = { AsyncLocalStorage, AsyncResource }
withhold(module.exports, 'async_hooks', 'createHook executionAsyncId executionAsyncResource triggerAsyncId', 'use plain JavaScript')
