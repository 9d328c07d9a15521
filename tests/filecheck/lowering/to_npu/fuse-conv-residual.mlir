// RUN: npuc-opt %s -p 'fuse-conv-residual{explain=true}' 2> %t | filecheck %s
// RUN: filecheck %s --check-prefix WHY < %t

// CHECK-LABEL: @residual(
// CHECK-NEXT: npu.matmul %a, %b, _, %skip route
// CHECK-NEXT: ^bb0
// CHECK-NEXT: nn.add
func.func @residual(%a: tensor<2x3xf32>, %b: tensor<3x4xf32>, %skip: tensor<2x4xf32>) -> tensor<2x4xf32> {
  %m = npu.matmul %a, %b route = "gemm" : (tensor<2x3xf32>, tensor<3x4xf32>) -> tensor<2x4xf32> epilogue {
  ^bb0(%sum: tensor<f32>):
    npu.yield %sum : (tensor<f32>) -> ()
  }
  %y = nn.add %m, %skip : (tensor<2x4xf32>, tensor<2x4xf32>) -> tensor<2x4xf32>
  func.return %y : tensor<2x4xf32>
}

// CHECK-LABEL: @one_row(
// CHECK: nn.add %m, %skip
// WHY: 'one_row' {{.*}}: it has no residual operand
func.func @one_row(%a: tensor<2x3xf32>, %b: tensor<3x4xf32>, %skip: tensor<4xf32>) -> tensor<2x4xf32> {
  %m = npu.matmul %a, %b route = "gemm" : (tensor<2x3xf32>, tensor<3x4xf32>) -> tensor<2x4xf32> epilogue {
  ^bb0(%sum: tensor<f32>):
    npu.yield %sum : (tensor<f32>) -> ()
  }
  %y = nn.add %m, %skip : (tensor<2x4xf32>, tensor<4xf32>) -> tensor<2x4xf32> loc("one_row")
  func.return %y : tensor<2x4xf32>
}
