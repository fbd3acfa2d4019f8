module.exports = require('./http-client').clientFor('http:')
