// RUN: npuc-opt %s -p 'remove-neutral-arithmetic{explain=true}' 2> %t | filecheck %s
// RUN: filecheck %s --check-prefix WHY < %t

// CHECK-LABEL: @plus_zero_times_one(
// CHECK-NEXT: func.return %x
func.func @plus_zero_times_one(%x: tensor<2x2xf32>) -> tensor<2x2xf32> {
  %zero = nn.constant <0.0 : tensor<2xf32>>
  %one = nn.constant <1.0 : tensor<f32>>
  %y = nn.add %zero, %x : (tensor<2xf32>, tensor<2x2xf32>) -> tensor<2x2xf32>
  %z = nn.mul %y, %one : (tensor<2x2xf32>, tensor<f32>) -> tensor<2x2xf32>
  func.return %z : tensor<2x2xf32>
}

// CHECK-LABEL: @guard_epsilon(
// CHECK: nn.add 
// WHY: 'guard_epsilon' {{.*}}: the constant is not exactly 0
func.func @guard_epsilon(%x: tensor<2x2xf32>) -> tensor<2x2xf32> {
  %c = nn.constant <1.0e-09 : tensor<f32>>
  %y = nn.add %x, %c : (tensor<2x2xf32>, tensor<f32>) -> tensor<2x2xf32> loc("guard_epsilon")
  func.return %y : tensor<2x2xf32>
}

// CHECK-LABEL: @negation(
// CHECK: nn.sub 
// WHY: 'negation' {{.*}}: the second operand is not a constant
func.func @negation(%x: tensor<2x2xf32>) -> tensor<2x2xf32> {
  %c = nn.constant <0.0 : tensor<f32>>
  %y = nn.sub %c, %x : (tensor<f32>, tensor<2x2xf32>) -> tensor<2x2xf32> loc("negation")
  func.return %y : tensor<2x2xf32>
}

// CHECK-LABEL: @broadcasts(
// CHECK: nn.mul 
// WHY: 'broadcasts' {{.*}}: the constant may broadcast the other operand
func.func @broadcasts(%x: tensor<2x2xf32>) -> tensor<3x2x2xf32> {
  %c = nn.constant <1.0 : tensor<3x1x1xf32>>
  %y = nn.mul %x, %c : (tensor<2x2xf32>, tensor<3x1x1xf32>) -> tensor<3x2x2xf32> loc("broadcasts")
  func.return %y : tensor<3x2x2xf32>
}
