// Node's older classes are plain functions, and packages rely on it: they call Stream.call(this), and copy methods with for…in.

/**
 * Gives a constructor function its parent and its members, which are enumerable but for the accessors.
 * @param {Function} type @param {Function} parent @param {Record<PropertyKey, any> & ThisType<any>} members
 * @returns {any} the type
 */
function inherit(type, parent, members) {
  Object.setPrototypeOf(type, parent)
  Object.setPrototypeOf(type.prototype, parent.prototype)
  const properties = Object.getOwnPropertyDescriptors(members)
  for (const property of Object.values(properties)) property.enumerable = !property.get
  Object.defineProperties(type.prototype, properties)
  return type
}

/** Has Object.prototype.toString name the classes, by which packages know the web's. @param {Function[]} types */
function tagTypes(...types) {
  for (const type of types) Object.defineProperty(type.prototype, Symbol.toStringTag, { value: type.name, configurable: true })
}

module.exports = { inherit, tagTypes }
