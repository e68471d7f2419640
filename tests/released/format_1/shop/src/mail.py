SENDER = 'shop'
