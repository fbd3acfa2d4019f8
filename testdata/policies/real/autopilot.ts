// The back office of a small web shop. Each module registers the handlers of one part of it.
import './src/guards'
import './src/monitoring'
import './src/orders'
import './src/reports'
import './src/shipping'
import './src/stock'
import './src/support'
