// RUN: npuc-opt %s -p 'layout-pool-channels-last{explain=true}' 2> %t | filecheck %s
// RUN: filecheck %s --check-prefix WHY < %t

// CHECK-LABEL: @maximum(
// CHECK: npu.pool {{.*}} kernel = [2, 2] combiner = "max" : (tensor<1x4x4x2xf32>)
func.func @maximum(%x: tensor<1x2x4x4xf32>) -> tensor<1x2x3x3xf32> {
  %y = nn.max_pool %x kernel_shape = [2, 2] : (tensor<1x2x4x4xf32>) -> tensor<1x2x3x3xf32>
  func.return %y : tensor<1x2x3x3xf32>
}

// CHECK-LABEL: @padded_average(
// CHECK: npu.pool {{.*}} combiner = "add" : (tensor<1x4x4x2xf32>, tensor<4x4x1xf32>)
// CHECK-NEXT: ^bb0
// CHECK-NEXT: nn.div
func.func @padded_average(%x: tensor<1x2x4x4xf32>) -> tensor<1x2x4x4xf32> {
  %y = nn.average_pool %x kernel_shape = [3, 3] pads = [1, 1, 1, 1] : (tensor<1x2x4x4xf32>) -> tensor<1x2x4x4xf32>
  func.return %y : tensor<1x2x4x4xf32>
}

// CHECK-LABEL: @empty_batch(
// CHECK: nn.max_pool
// WHY: 'empty_batch' {{.*}}: {{.*}} is empty
func.func @empty_batch(%x: tensor<0x2x4x4xf32>) -> tensor<0x2x3x3xf32> {
  %y = nn.max_pool %x kernel_shape = [2, 2] : (tensor<0x2x4x4xf32>) -> tensor<0x2x3x3xf32> loc("empty_batch")
  func.return %y : tensor<0x2x3x3xf32>
}
