// RUN: npuc-opt %s -p 'layout-global-pool-channels-last{explain=true}' 2> %t | filecheck %s
// RUN: filecheck %s --check-prefix WHY < %t

// CHECK-LABEL: @average(
// CHECK: npu.reduce {{.*}} axes = [1, 2] combiner = "add"
// CHECK: nn.constant <12.0 :
// CHECK-NEXT: nn.div
func.func @average(%x: tensor<1x2x3x4xf32>) -> tensor<1x2x1x1xf32> {
  %y = nn.global_average_pool %x : (tensor<1x2x3x4xf32>) -> tensor<1x2x1x1xf32>
  func.return %y : tensor<1x2x1x1xf32>
}

// CHECK-LABEL: @open_height(
// CHECK: nn.global_max_pool
// WHY: 'open_height' {{.*}}: the shape {{.*}} is not known
func.func @open_height(%x: tensor<1x2x?x4xf32>) -> tensor<1x2x1x1xf32> {
  %y = nn.global_max_pool %x : (tensor<1x2x?x4xf32>) -> tensor<1x2x1x1xf32> loc("open_height")
  func.return %y : tensor<1x2x1x1xf32>
}
