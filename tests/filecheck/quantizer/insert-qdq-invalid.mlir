// RUN: npuc-opt %s --split-input-file --verify-diagnostics --parsing-diagnostics -p insert-qdq | filecheck %s

// CHECK: a tensor of nn.relu has no quant.range; run calibrate
func.func @main(%x: tensor<1x2xf32> {quant.range = {low = 0.0, high = 255.0, codes = i8}}) -> tensor<1x2xf32> {
  %y = nn.relu %x : (tensor<1x2xf32>) -> tensor<1x2xf32>
  func.return %y : tensor<1x2xf32>
}

// -----

// CHECK: nn.relu has a quant.range, but no integer op rounds it
func.func @main(%x: tensor<1x2xf32>) -> tensor<1x2xf32> {
  %y = nn.relu %x {quant.float = "by hand", quant.range = {low = 0.0, high = 255.0, codes = i8}} : (tensor<1x2xf32>) -> tensor<1x2xf32>
  func.return %y : tensor<1x2xf32>
}

// -----

// CHECK: quant.range: 1.0 to 0.0 is no range
func.func @main(%x: tensor<1x2xf32> {quant.range = {low = 1.0, high = 0.0, codes = i8}}) -> tensor<1x2xf32> {
  func.return %x : tensor<1x2xf32>
}

// -----

// CHECK: quant.range: expected a dictionary of low, high, codes
func.func @main(%x: tensor<1x2xf32> {quant.range = {low = 0.0, high = 1.0}}) -> tensor<1x2xf32> {
  func.return %x : tensor<1x2xf32>
}

// -----

// CHECK: its bias is too large for the range of its input
func.func @main(%x: tensor<1x2xf32> {quant.range = {low = 0.0, high = 255.0, codes = i8}}) -> tensor<1x2xf32> {
  %w = nn.constant <1.0 : tensor<2x2xf32>>
  %y = nn.gemm %x, %w {quant.bias = #nn.tensor<1.0e12 : tensor<2xf64>>, quant.range = {low = 0.0, high = 255.0, codes = i8}} : (tensor<1x2xf32>, tensor<2x2xf32>) -> tensor<1x2xf32>
  func.return %y : tensor<1x2xf32>
}
