// RUN: npuc-opt %s -p 'lower{vector_bytes=16 registers=32 sme2=true}' | filecheck %s
// RUN: npuc-opt %s -p 'lower{sme2=true disable=sme2}' | filecheck %s --check-prefix OFF
// RUN: npuc-opt %s -p lower | filecheck %s --check-prefix OFF

// OFF-LABEL: @depthwise(
// OFF-NOT: {{"sme2"|streaming}}
// OFF: route = "depthwise"
// OFF-NOT: {{"sme2"|streaming}}

// CHECK-LABEL: @depthwise(
// CHECK: route = "sme2"
// CHECK: loop.depthwise {{.*}}block = [16, 64], streaming = 1
func.func @depthwise(%x: tensor<1x19x7x18xf32>, %w: tensor<19x1x3x3xf32>) -> tensor<1x19x7x18xf32> {
  %y = nn.conv %x, %w pads = [1, 1, 1, 1] group = 19 : (tensor<1x19x7x18xf32>, tensor<19x1x3x3xf32>) -> tensor<1x19x7x18xf32>
  func.return %y : tensor<1x19x7x18xf32>
}

// CHECK-LABEL: @five_by_five(
// CHECK: route = "depthwise"
// CHECK-NOT: streaming
func.func @five_by_five(%x: tensor<1x19x7x7xf32>, %w: tensor<19x1x5x5xf32>) -> tensor<1x19x3x3xf32> {
  %y = nn.conv %x, %w group = 19 : (tensor<1x19x7x7xf32>, tensor<19x1x5x5xf32>) -> tensor<1x19x3x3xf32>
  func.return %y : tensor<1x19x3x3xf32>
}

// CHECK-LABEL: @fused_epilogue(
// CHECK: route = "sme2"
// CHECK: loop.matmul {{.*}}streaming = 1
// CHECK-NOT: loop.map
// CHECK: tanh
func.func @fused_epilogue(%a: tensor<9x7xf32>, %b: tensor<7x21xf32>) -> tensor<9x21xf32> {
  %sums = nn.matmul %a, %b : (tensor<9x7xf32>, tensor<7x21xf32>) -> tensor<9x21xf32>
  %y = nn.tanh %sums : (tensor<9x21xf32>) -> tensor<9x21xf32>
  func.return %y : tensor<9x21xf32>
}

// Streaming mode cannot call the C library, so the sine follows as a map.
// CHECK-LABEL: @separate_epilogue(
// CHECK: loop.matmul {{.*}}streaming = 1
// CHECK-NOT: sin
// CHECK: loop.map
// CHECK: sin
func.func @separate_epilogue(%a: tensor<9x7xf32>, %b: tensor<7x21xf32>) -> tensor<9x21xf32> {
  %sums = nn.matmul %a, %b : (tensor<9x7xf32>, tensor<7x21xf32>) -> tensor<9x21xf32>
  %y = nn.sin %sums : (tensor<9x21xf32>) -> tensor<9x21xf32>
  func.return %y : tensor<9x21xf32>
}

// CHECK-LABEL: @one_row(
// CHECK: route = "gemm"
// CHECK-NOT: streaming
func.func @one_row(%a: tensor<1x7xf32>, %b: tensor<7x21xf32>) -> tensor<1x21xf32> {
  %y = nn.matmul %a, %b : (tensor<1x7xf32>, tensor<7x21xf32>) -> tensor<1x21xf32>
  func.return %y : tensor<1x21xf32>
}
