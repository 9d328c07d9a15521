// RUN: npuc-opt %s -p 'fuse-conv-activation{explain=true}' 2> %t | filecheck %s
// RUN: filecheck %s --check-prefix WHY < %t

// CHECK-LABEL: @silu(
// CHECK-NEXT: npu.matmul
// CHECK-NEXT: ^bb0
// CHECK-NEXT: nn.sigmoid
// CHECK-NEXT: nn.mul
// CHECK-NEXT: npu.yield
func.func @silu(%a: tensor<2x3xf32>, %b: tensor<3x4xf32>) -> tensor<2x4xf32> {
  %m = npu.matmul %a, %b route = "gemm" : (tensor<2x3xf32>, tensor<3x4xf32>) -> tensor<2x4xf32> epilogue {
  ^bb0(%sum: tensor<f32>):
    npu.yield %sum : (tensor<f32>) -> ()
  }
  %s = nn.sigmoid %m : (tensor<2x4xf32>) -> tensor<2x4xf32>
  %y = nn.mul %m, %s : (tensor<2x4xf32>, tensor<2x4xf32>) -> tensor<2x4xf32>
  func.return %y : tensor<2x4xf32>
}

// CHECK-LABEL: @residual(
// CHECK: nn.add %m, %skip
// WHY: 'residual' {{.*}}: it has a residual operand
func.func @residual(%a: tensor<2x3xf32>, %b: tensor<3x4xf32>, %skip: tensor<2x4xf32>) -> tensor<2x4xf32> {
  %m = npu.matmul %a, %b route = "gemm" : (tensor<2x3xf32>, tensor<3x4xf32>) -> tensor<2x4xf32> epilogue {
  ^bb0(%sum: tensor<f32>):
    npu.yield %sum : (tensor<f32>) -> ()
  }
  %y = nn.add %m, %skip : (tensor<2x4xf32>, tensor<2x4xf32>) -> tensor<2x4xf32> loc("residual")
  func.return %y : tensor<2x4xf32>
}

// CHECK-LABEL: @other_user(
// CHECK: nn.relu %m
// WHY: 'other_user' {{.*}}: no kernel feeds only these ops
func.func @other_user(%a: tensor<2x3xf32>, %b: tensor<3x4xf32>) -> (tensor<2x4xf32>, tensor<2x4xf32>) {
  %m = npu.matmul %a, %b route = "gemm" : (tensor<2x3xf32>, tensor<3x4xf32>) -> tensor<2x4xf32> epilogue {
  ^bb0(%sum: tensor<f32>):
    npu.yield %sum : (tensor<f32>) -> ()
  }
  %y = nn.relu %m : (tensor<2x4xf32>) -> tensor<2x4xf32> loc("other_user")
  func.return %m, %y : tensor<2x4xf32>, tensor<2x4xf32>
}
