// RUN: npuc-opt %s -p fuse-epilogues | filecheck %s

// CHECK-LABEL: @bias_residual_and_activation(
// CHECK-NEXT: npu.matmul %a, %b, _, %bias, %skip route
// CHECK-NEXT: ^bb0
// CHECK-NEXT: nn.add
// CHECK-NEXT: nn.add
// CHECK-NEXT: nn.relu
// CHECK-NEXT: npu.yield
// CHECK-NEXT: }
// CHECK-NEXT: func.return
func.func @bias_residual_and_activation(%a: tensor<2x3xf32>, %b: tensor<3x4xf32>, %bias: tensor<4xf32>, %skip: tensor<2x4xf32>) -> tensor<2x4xf32> {
  %m = npu.matmul %a, %b route = "gemm" : (tensor<2x3xf32>, tensor<3x4xf32>) -> tensor<2x4xf32> epilogue {
  ^bb0(%sum: tensor<f32>):
    npu.yield %sum : (tensor<f32>) -> ()
  }
  %s = nn.add %m, %bias : (tensor<2x4xf32>, tensor<4xf32>) -> tensor<2x4xf32>
  %t = nn.add %skip, %s : (tensor<2x4xf32>, tensor<2x4xf32>) -> tensor<2x4xf32>
  %y = nn.relu %t : (tensor<2x4xf32>) -> tensor<2x4xf32>
  func.return %y : tensor<2x4xf32>
}

// CHECK-LABEL: @result_needed_elsewhere(
// CHECK-NEXT: %m = npu.matmul
// CHECK-NEXT: ^bb0
// CHECK-NEXT: npu.yield
// CHECK: npu.elementwise %m
// CHECK: nn.relu
func.func @result_needed_elsewhere(%a: tensor<2x3xf32>, %b: tensor<3x4xf32>) -> (tensor<2x4xf32>, tensor<2x4xf32>) {
  %m = npu.matmul %a, %b route = "gemm" : (tensor<2x3xf32>, tensor<3x4xf32>) -> tensor<2x4xf32> epilogue {
  ^bb0(%sum: tensor<f32>):
    npu.yield %sum : (tensor<f32>) -> ()
  }
  %y = nn.relu %m : (tensor<2x4xf32>) -> tensor<2x4xf32>
  func.return %m, %y : tensor<2x4xf32>, tensor<2x4xf32>
}

// CHECK-LABEL: @broadcast_result(
// CHECK-NEXT: %m = npu.matmul %a, %b route
// CHECK: npu.elementwise %m, %c
func.func @broadcast_result(%a: tensor<2x3xf32>, %b: tensor<3x4xf32>, %c: tensor<5x2x4xf32>) -> tensor<5x2x4xf32> {
  %m = npu.matmul %a, %b route = "gemm" : (tensor<2x3xf32>, tensor<3x4xf32>) -> tensor<2x4xf32> epilogue {
  ^bb0(%sum: tensor<f32>):
    npu.yield %sum : (tensor<f32>) -> ()
  }
  %y = nn.add %m, %c : (tensor<2x4xf32>, tensor<5x2x4xf32>) -> tensor<5x2x4xf32>
  func.return %y : tensor<5x2x4xf32>
}

// CHECK-LABEL: @chain(
// CHECK-NEXT: npu.elementwise %x, %z route = "map"
// CHECK: nn.mul
// CHECK-NEXT: nn.relu
// CHECK-NOT: npu.elementwise
func.func @chain(%x: tensor<2x3xf32>, %z: tensor<3xf32>) -> tensor<2x3xf32> {
  %p = nn.mul %x, %z : (tensor<2x3xf32>, tensor<3xf32>) -> tensor<2x3xf32>
  %y = nn.relu %p : (tensor<2x3xf32>) -> tensor<2x3xf32>
  func.return %y : tensor<2x3xf32>
}
