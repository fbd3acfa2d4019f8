module.exports = require('./http-client').clientFor('https:')
