from rates import RATE


def vat(net):
    return net * RATE
